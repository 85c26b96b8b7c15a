//! etcd and kube-apiserver, and the clients that tests point at them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use http::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::process::Process;
use super::{Api, eventually, free_port};

#[derive(Clone, Copy)]
pub enum User {
    Admin,
    /// May do only what [`ControlPlane::grant`] allows.
    Limited,
}

pub struct ControlPlane {
    /// Signed in as the administrator.
    pub api: Api,
    /// As the server reports it, such as `v1.34.3`.
    pub version: String,
    /// The folder that holds kubectl and the servers.
    pub programs: PathBuf,
    /// The value of `--feature-gates`.
    pub gates: String,
    server_flags: Vec<&'static str>,
    port: u16,
    etcd: String,
    tokens: [String; 2],
    // Fields drop in order: the servers must stop before their folder is removed.
    servers: Vec<Process>,
    folder: TempDir,
}

/// Each of these starts something that only a controller would finish.
const PLUGINS_THAT_WAIT: &str =
    "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection,TaintNodesByCondition";
const ALL_APIS: &str = "--runtime-config=api/all=true";

impl ControlPlane {
    /// An empty cluster of the version in `SCHEDRIFT_TEST_KUBERNETES`, or 1.34.
    pub fn start() -> Self {
        Self::start_version(std::env::var("SCHEDRIFT_TEST_KUBERNETES").as_deref().unwrap_or("1.34"))
    }

    pub fn start_version(minor: &str) -> Self {
        Self::start_with(minor, &[], &[PLUGINS_THAT_WAIT])
    }

    /// With these feature gates on, in the API server and the scheduler, and with the APIs that they bring.
    pub fn start_with_gates(minor: &str, gates: &[&str]) -> Self {
        Self::start_with(minor, gates, &[PLUGINS_THAT_WAIT, ALL_APIS])
    }

    /// With mutating policies, and with each admission plugin that can refuse or move a pod.
    pub fn start_with_admission() -> Self {
        let on = "--enable-admission-plugins=PodNodeSelector,PodTolerationRestriction";
        let off = "--disable-admission-plugins=StorageObjectInUseProtection,TaintNodesByCondition";
        Self::start_with("1.34", &["MutatingAdmissionPolicy"], &[on, off, ALL_APIS])
    }

    fn start_with(minor: &str, gates: &[&str], server_flags: &[&'static str]) -> Self {
        let tokens = [(); 2].map(|()| format!("{:032x}", fastrand::u128(..)));
        let port = free_port();
        let mut plane = Self {
            api: Api::on_loopback(port, &tokens[User::Admin as usize]),
            version: String::new(),
            gates: gates.iter().map(|gate| format!("{gate}=true")).collect::<Vec<_>>().join(","),
            server_flags: server_flags.to_vec(),
            programs: install(minor),
            port,
            etcd: String::new(),
            tokens,
            servers: Vec::new(),
            folder: TempDir::with_prefix("schedrift-cluster-").expect("a temporary folder"),
        };
        plane.etcd = plane.start_etcd();
        plane.start_api_server();
        let reported = plane.api.get("/version");
        let version = reported["gitVersion"].as_str().unwrap().split(['-', '+']).next().unwrap();
        plane.version = version.to_owned();
        plane
    }

    fn start_etcd(&mut self) -> String {
        let [clients, peers] = [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port()));
        let flags = [
            format!("--data-dir={}", self.path("etcd").display()),
            format!("--listen-client-urls={clients}"),
            format!("--advertise-client-urls={clients}"),
            format!("--listen-peer-urls={peers}"),
            format!("--initial-advertise-peer-urls={peers}"),
            format!("--initial-cluster=default={peers}"),
            "--unsafe-no-fsync".into(),
            // The benchmark's largest cluster does not fit the default of 2 GiB.
            format!("--quota-backend-bytes={}", 8_u64 << 30),
        ];
        self.servers.push(Process::start(
            &self.programs.join("etcd"),
            &flags,
            self.path("etcd.log"),
        ));
        clients
    }

    fn start_api_server(&mut self) {
        let [admin, limited] = &self.tokens;
        let users = format!("{admin},admin,admin,system:masters\n{limited},limited,limited\n");
        // The server makes this key for TLS before it reads it, so it can sign tokens as well.
        let key = self.path("tls/apiserver.key");
        let mut flags = vec![
            format!("--etcd-servers={}", self.etcd),
            format!("--secure-port={}", self.port),
            format!("--cert-dir={}", self.path("tls").display()),
            format!("--token-auth-file={}", self.write("users.csv", users).display()),
            format!("--service-account-key-file={}", key.display()),
            format!("--service-account-signing-key-file={}", key.display()),
            "--service-account-issuer=https://127.0.0.1".into(),
            "--bind-address=127.0.0.1".into(),
            "--advertise-address=127.0.0.1".into(),
            "--endpoint-reconciler-type=none".into(),
            "--service-cluster-ip-range=127.8.0.0/16".into(),
            "--authorization-mode=RBAC".into(),
            "--allow-privileged".into(),
            format!("--feature-gates={}", self.gates),
        ];
        flags.extend(self.server_flags.iter().map(|flag| flag.to_string()));
        let program = self.programs.join("kube-apiserver");
        self.servers.push(Process::start(&program, &flags, self.path("kube-apiserver.log")));
        for path in ["/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system"] {
            eventually("kube-apiserver to be ready", || {
                self.servers.iter_mut().for_each(Process::assert_running);
                self.api.call(Method::GET, path, &Value::Null).ok()
            });
        }
    }

    /// Kills the API server, and starts it again after `work`.
    pub fn without_api_server(&mut self, work: impl FnOnce()) {
        self.servers.pop();
        work();
        self.start_api_server();
    }

    /// Runs the controllers that turn workloads into pods, until the result is dropped.
    pub fn workload_controllers(&self) -> impl Drop + use<> {
        self.controllers("deployment,replicaset,statefulset,daemonset")
    }

    pub fn controllers(&self, names: &str) -> impl Drop + use<> {
        let flags = [
            format!("--kubeconfig={}", self.kubeconfig(User::Admin).display()),
            format!("--controllers={names}"),
            "--leader-elect=false".into(),
            "--secure-port=0".into(),
        ];
        let program = self.programs.join("kube-controller-manager");
        Process::start(&program, &flags, self.path("kube-controller-manager.log"))
    }

    /// The minor version, such as 34.
    pub fn minor(&self) -> u32 {
        self.version.split('.').nth(1).and_then(|minor| minor.parse().ok()).expect("a 1.x version")
    }

    pub fn server_ids(&self) -> Vec<u32> {
        self.servers.iter().map(Process::id).collect()
    }

    pub fn token(&self, user: User) -> &str {
        &self.tokens[user as usize]
    }

    /// A path in the folder that lasts as long as this cluster, and in which its clients run.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::write(&path, content).expect("the cluster's folder is writable");
        path
    }

    /// A kubeconfig whose one context is called `test`.
    pub fn kubeconfig(&self, user: User) -> PathBuf {
        let cluster = json!({
            "server": format!("https://127.0.0.1:{}", self.port),
            "certificate-authority": self.path("tls/apiserver.crt"),
        });
        let name = format!("kubeconfig-{}", user as usize);
        self.kubeconfig_for(&name, &cluster, &json!({"token": self.token(user)}))
    }

    /// Written only once, since a server may be reading it.
    pub fn kubeconfig_for(&self, name: &str, cluster: &Value, user: &Value) -> PathBuf {
        if self.path(name).exists() {
            return self.path(name);
        }
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
        });
        self.write(name, config.to_string())
    }

    /// Adds ClusterRole rules to what [`User::Limited`] may do. The first must allow something new.
    pub fn grant(&self, rules: &Value) {
        let (api_version, name) = ("rbac.authorization.k8s.io/v1", fastrand::u64(..).to_string());
        self.api.create(&json!({
            "apiVersion": api_version, "kind": "ClusterRole", "metadata": {"name": name},
            "rules": rules,
        }));
        self.api.create(&json!({
            "apiVersion": api_version, "kind": "ClusterRoleBinding", "metadata": {"name": name},
            "roleRef": {"kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "User", "name": "limited"}],
        }));
        // The authorizer works from a cache, so ask it until it has caught up.
        let (rule, verb) = (&rules[0], &rules[0]["verbs"][0]);
        let spec = match rule["nonResourceURLs"].get(0) {
            Some(path) => {
                json!({"user": "limited", "nonResourceAttributes": {"verb": verb, "path": path}})
            }
            None => json!({"user": "limited", "resourceAttributes": {"verb": verb,
                "group": rule["apiGroups"][0], "resource": rule["resources"][0],
                "name": rule["resourceNames"][0]}}),
        };
        let reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        eventually("the grant to take effect", || {
            let review = self.api.must(Method::POST, reviews, &json!({"spec": spec}));
            (review["status"]["allowed"] == true).then_some(())
        });
    }

    /// A program that can reach this cluster, as its administrator, and no other.
    pub fn client(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.folder.path()).env_clear();
        command.env("HOME", self.folder.path()).env("KUBECONFIG", self.kubeconfig(User::Admin));
        command
    }

    pub fn schedrift(&self) -> assert_cmd::Command {
        self.client(env!("CARGO_BIN_EXE_schedrift")).into()
    }

    /// A shell whose `kubectl` is this control plane's.
    pub fn shell(&self) -> assert_cmd::Command {
        let mut shell = self.client("/bin/sh");
        shell.env("PATH", format!("{}:/usr/bin:/bin", self.programs.display()));
        shell.into()
    }

    pub fn kubectl(&self) -> assert_cmd::Command {
        self.client(self.programs.join("kubectl")).into()
    }
}

/// The folder with this version's programs, which are installed on first use.
fn install(minor: &str) -> PathBuf {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cluster/install.sh");
    let done = Command::new("sh").args([script, minor]).stderr(Stdio::inherit()).output().unwrap();
    assert!(done.status.success(), "could not install Kubernetes {minor}; the cause is above");
    String::from_utf8(done.stdout).expect("a path").trim_end().into()
}
