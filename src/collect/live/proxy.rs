//! Which proxy leads to a server, by Go's rules. A proxy's URL may hold a password, so no error quotes it.

use std::net::IpAddr;

use ::http::Uri;
use ipnet::IpNet;
use percent_encoding::percent_decode_str;

#[derive(Clone)]
pub struct Proxy {
    /// With its port, and without the login.
    pub url: Uri,
    pub is_socks: bool,
    /// A name and a password.
    pub login: Option<(String, String)>,
}

/// The kubeconfig's `proxy-url` always holds. The environment's never does for this machine.
pub fn choose(
    stated: Option<&str>,
    server: &Uri,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<Option<Proxy>, String> {
    if let Some(url) = stated {
        return parse(url).map(Some).map_err(|cause| format!("the kubeconfig's proxy-url {cause}"));
    }
    let variable = |name: &str| {
        let values = [environment(name), environment(&name.to_lowercase())];
        values.into_iter().flatten().find(|value| !value.is_empty())
    };
    let (name, usual_port) = match server.scheme_str() {
        Some("https") => ("HTTPS_PROXY", 443),
        _ => ("HTTP_PROXY", 80),
    };
    let host = host(server);
    let port = server.port_u16().unwrap_or(usual_port);
    let exceptions = variable("NO_PROXY").unwrap_or_default().to_lowercase();
    if is_local(server) || exceptions.split(',').any(|entry| exempts(entry.trim(), &host, port)) {
        return Ok(None);
    }
    variable(name).map(|url| parse(&url).map_err(|cause| format!("{name} {cause}"))).transpose()
}

pub fn is_local(server: &Uri) -> bool {
    let host = host(server);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

fn host(server: &Uri) -> String {
    server.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase()
}

/// Whether one entry of NO_PROXY covers a server. One that cannot be understood covers none.
fn exempts(entry: &str, host: &str, port: u16) -> bool {
    if entry == "*" {
        return true;
    }
    let address = host.parse::<IpAddr>().ok();
    if let Ok(network) = entry.parse::<IpNet>() {
        return address.is_some_and(|address| network.contains(&address));
    }
    let name = match entry.rsplit_once(':') {
        Some((name, only_port)) if entry.parse::<IpAddr>().is_err() => {
            if only_port.parse() != Ok(port) {
                return false;
            }
            name.trim_matches(['[', ']'])
        }
        _ => entry,
    };
    if address.is_some() {
        return name.parse().ok() == address;
    }
    match name.strip_prefix("*.").or(name.strip_prefix('.')) {
        Some(domain) => host.ends_with(&format!(".{domain}")),
        None => !name.is_empty() && (host == name || host.ends_with(&format!(".{name}"))),
    }
}

fn parse(text: &str) -> Result<Proxy, &'static str> {
    let (scheme, rest) = text.trim().split_once("://").unwrap_or(("http", text.trim()));
    let (scheme, usual_port) = match scheme.to_lowercase().as_str() {
        "http" => ("http", 80),
        "https" => ("https", 443),
        "socks5" | "socks5h" => ("socks5", 1080),
        _ => return Err("must begin with http://, https:// or socks5://"),
    };
    // The last one, since people leave an @ in a password unescaped.
    let (login, place) = match rest.rsplit_once('@') {
        Some((login, place)) => (Some(login.split_once(':').unwrap_or((login, ""))), place),
        None => (None, rest),
    };
    let place: Uri = format!("{scheme}://{place}").parse().map_err(|_| "is not a URL")?;
    let (host, port) = (place.host().unwrap_or_default(), place.port_u16().unwrap_or(usual_port));
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Ok(Proxy {
        url: format!("{scheme}://{host}:{port}").parse().map_err(|_| "is not a URL")?,
        is_socks: scheme == "socks5",
        login: login.map(|(name, password)| (decode(name), decode(password))),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_proxied(server: &str, no_proxy: &str) -> bool {
        let environment = |name: &str| match name {
            "HTTPS_PROXY" => Some(String::new()),
            "https_proxy" => Some("proxy.invalid:3128".to_owned()),
            "NO_PROXY" => Some(no_proxy.to_owned()),
            _ => None,
        };
        choose(None, &server.parse().unwrap(), environment).unwrap().is_some()
    }

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (server, no_proxy, expected) in [
            ("https://api.corp.invalid", "", true),
            ("http://api.corp.invalid", "", false),
            ("https://localhost:6443", "", false),
            ("https://[::1]:1", "", false),
            ("https://api.corp.invalid", ",, CORP.invalid", false),
            ("https://api.corp.invalid", "*.corp.invalid", false),
            ("https://corp.invalid", ".corp.invalid", true),
            ("https://acorp.invalid", "corp.invalid", true),
            ("https://corp.invalid", "corp.invalid:443", false),
            ("https://corp.invalid:6443", "corp.invalid:443", true),
            ("https://corp.invalid", "localhost corp.invalid", true),
            ("https://192.0.2.7", "*", false),
            ("https://192.0.2.7", "192.0.2.0/24", false),
            ("https://192.0.2.7", "192.0.2.0/30,2.7", true),
            ("https://192.0.2.7:6443", "192.0.2.7:6443", false),
            ("https://[2001:db8::1]", "2001:db8:0::1", false),
            ("https://[2001:db8::1]", "[2001:db8::1]:443", false),
        ] {
            assert_eq!(is_proxied(server, no_proxy), expected, "{server} with {no_proxy:?}");
        }
    }

    #[test]
    fn a_proxy_has_a_scheme_a_port_and_a_decoded_login() {
        for (written, url, password) in [
            ("proxy.invalid:3128", "http://proxy.invalid:3128/", None),
            ("socks5h://ada:p%40ss@proxy.invalid", "socks5://proxy.invalid:1080/", Some("p@ss")),
            ("HTTPS://ada:p@ss@proxy.invalid/", "https://proxy.invalid:443/", Some("p@ss")),
        ] {
            let proxy = parse(written).unwrap();
            assert_eq!(proxy.url.to_string(), url);
            assert_eq!(proxy.login.map(|(_, password)| password).as_deref(), password);
        }
    }
}
