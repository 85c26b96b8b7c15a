//! The harness has no kubelet. This stands before the API server and plays its part for one scheduler: it serves the
//! real log, and forwards ports to the real process.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::time::Duration;

use tungstenite::handshake::server::{Request, Response};
use tungstenite::{Message, WebSocket};

use crate::harness::{Api, ControlPlane, Scheduler};

const DATA_CHANNEL: u8 = 0;
const ERROR_CHANNEL: u8 = 1;

/// Returns its URL.
pub fn in_front_of(plane: &ControlPlane, scheduler: &Scheduler) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (api, log, port) = (plane.api.clone(), scheduler.log_path().to_owned(), scheduler.port);
    // One connection at a time is enough, since each answer closes its own.
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|client| drop(serve(client, &api, &log, port)));
    });
    url
}

fn serve(mut client: TcpStream, api: &Api, log: &Path, port: u16) -> io::Result<()> {
    let mut head = [0; 8192];
    let length = client.peek(&mut head)?;
    let path =
        String::from_utf8_lossy(&head[..length]).split(' ').nth(1).unwrap_or_default().to_owned();
    if path.contains("/portforward?") && path.ends_with(&format!("ports={port}")) {
        let agree = |_: &Request, mut response: Response| {
            response
                .headers_mut()
                .insert("Sec-WebSocket-Protocol", "v4.channel.k8s.io".parse().unwrap());
            Ok(response)
        };
        let socket = tungstenite::accept_hdr(client, agree).expect("a WebSocket request");
        return tunnel(socket, port).map_err(io::Error::other);
    }
    client.read_exact(&mut head[..length])?;
    if path.contains("/log?container=main&") {
        client.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")?;
        return client.write_all(&std::fs::read(log)?);
    }
    api.forward(&path, &mut client)
}

/// Each message starts with its channel, and each channel with its port.
fn tunnel(mut socket: WebSocket<TcpStream>, port: u16) -> tungstenite::Result<()> {
    let message = |channel: u8, bytes: &[u8]| Message::binary([&[channel], bytes].concat());
    socket.send(message(DATA_CHANNEL, &port.to_le_bytes()))?;
    socket.send(message(ERROR_CHANNEL, &port.to_le_bytes()))?;
    let mut scheduler = TcpStream::connect(("127.0.0.1", port))?;
    for end in [&scheduler, socket.get_ref()] {
        end.set_read_timeout(Some(Duration::from_millis(5)))?;
    }
    let is_idle = |error: &io::Error| error.kind() == io::ErrorKind::WouldBlock;
    let mut buffer = [0; 8192];
    loop {
        match socket.read() {
            Ok(received) => {
                scheduler.write_all(received.into_data().get(1..).unwrap_or_default())?
            }
            Err(tungstenite::Error::Io(error)) if is_idle(&error) => {}
            Err(error) => return Err(error),
        }
        match scheduler.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => socket.send(message(DATA_CHANNEL, &buffer[..length]))?,
            Err(error) if is_idle(&error) => {}
            Err(error) => return Err(error.into()),
        }
    }
}
