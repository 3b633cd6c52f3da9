//! A small internet of network namespaces, with no way out: a router, and a site for each machine.

use std::process::{Command, Stdio};

use presence_tests::{Ran, Running, World, binary, eventually};

use super::site::Site;

/// Site 0, where the relay and the git server run.
pub const SERVERS: &str = "10.0.0.2";
pub const RELAY: &str = "http://10.0.0.2:3340";

/// Dropping it kills what runs inside, and removes it.
pub struct Namespace(String);

impl Namespace {
    fn new() -> Self {
        let name = format!("presence-test-{:08x}", rand::random::<u32>());
        Ran::of(Command::new("ip").args(["netns", "add", &name])).ok();
        let namespace = Self(name);
        namespace.run("ip link set lo up");
        namespace
    }

    /// Turns an `ip` command into one that runs the arguments added to it in here.
    pub fn enter(&self, mut ip: Command) -> Command {
        ip.args(["netns", "exec", &self.0]);
        ip
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        Ran::of(self.enter(Command::new("ip")).args(["sh", "-ec", script])).ok()
    }

    /// Hangs a new namespace on `interface`, at `network`.2, with this one as its gateway.
    fn attach(&self, interface: &str, network: &str) -> Self {
        let inner = Self::new();
        self.run(&format!(
            "echo 1 > /proc/sys/net/ipv4/ip_forward
             ip link add {interface} type veth peer name uplink netns {}
             ip address add {network}.1/24 dev {interface}
             ip link set {interface} up",
            inner.0
        ));
        inner.run("ip link set uplink up");
        inner.take_address(network, 2);
        inner
    }

    pub fn take_address(&self, network: &str, host: u8) {
        self.run(&format!(
            "ip -4 address flush dev uplink
             ip address add {network}.{host}/24 dev uplink
             ip route replace default via {network}.1"
        ));
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let pids = Ran::of(Command::new("ip").args(["netns", "pids", &self.0])).stdout;
        for pid in pids.lines() {
            Ran::of(Command::new("sh").args(["-c", &format!("kill -KILL {pid}")]));
        }
        Ran::of(Command::new("ip").args(["netns", "delete", &self.0]));
    }
}

pub struct Internet {
    /// Take it to kill the relay.
    pub relay: Option<Running>,
    _git: Running,
    pub servers: Namespace,
    router: Namespace,
    sites: u8,
    pub world: World,
}

impl Internet {
    pub fn new() -> Self {
        let (world, router) = (World::default(), Namespace::new());
        let servers = router.attach("site0", "10.0.0");
        router.run("nft 'add table inet faults; add chain inet faults forward { type filter hook forward priority 0; }'");
        let on_servers = || servers.enter(world.command("ip"));
        let listen = format!("{SERVERS}:3340");
        let relay = Running::start(
            on_servers()
                .arg(binary("presence-relay"))
                .args(["--listen", &listen, "--allow-anyone"])
                .stderr(Stdio::null()),
        );
        relay.line();
        let git = Running::start(
            on_servers()
                .args([
                    "git",
                    "daemon",
                    "--export-all",
                    "--enable=receive-pack",
                    "--log-destination=none",
                ])
                .arg(format!("--listen={SERVERS}"))
                .arg(format!("--base-path={}", world.path("").display())),
        );
        eventually(
            "git is served",
            || servers.run("ss -ltn"),
            |sockets| sockets.contains(":9418"),
        );
        Self {
            relay: Some(relay),
            _git: git,
            servers,
            router,
            sites: 0,
            world,
        }
    }

    /// A machine that every other can reach. The first is 10.1.0.2, and the next 10.2.0.2.
    pub fn site(&mut self, label: &str) -> Site {
        let namespace = self.next_namespace();
        self.settle(label, vec![namespace])
    }

    /// A machine at 192.168.1.2, behind a gateway that picks a new port for every destination.
    pub fn site_behind_nat(&mut self, label: &str) -> Site {
        self.site_behind(label, "masquerade random")
    }

    /// The same, behind a gateway that keeps the machine's port if it is free, as most home routers do.
    pub fn site_behind_home_router(&mut self, label: &str) -> Site {
        self.site_behind(label, "masquerade")
    }

    /// The gateway drops what comes unasked, and so keeps no record of it.
    fn site_behind(&mut self, label: &str, translation: &str) -> Site {
        let gateway = self.next_namespace();
        gateway.run(&format!(
            "nft 'add table ip nat; add chain ip nat out {{ type nat hook postrouting priority 100; }}
                  add rule ip nat out oifname uplink {translation}
                  add chain ip nat unasked {{ type filter hook input priority 0; }}
                  add rule ip nat unasked iifname uplink ct state new drop'"
        ));
        self.settle(label, vec![gateway.attach("lan", "192.168.1"), gateway])
    }

    fn next_namespace(&mut self) -> Namespace {
        self.sites += 1;
        self.router.attach(
            &format!("site{}", self.sites),
            &format!("10.{}.0", self.sites),
        )
    }

    fn settle(&self, label: &str, namespaces: Vec<Namespace>) -> Site {
        let mut machine = self.world.machine(label);
        machine.environment.remove("PRESENCE_BIND");
        machine.git(&[
            "remote",
            "set-url",
            "origin",
            &format!("git://{SERVERS}/remote.git"),
        ]);
        Site {
            machine,
            namespaces,
        }
    }

    /// Has the router drop the packets that an nftables expression matches.
    pub fn block(&self, packets: &str) {
        self.router.run(&format!(
            "nft 'add rule inet faults forward {packets} counter drop'"
        ));
    }

    /// Fails unless each block has dropped something.
    #[track_caller]
    pub fn heal(&self) {
        let rules = self
            .router
            .run("nft list chain inet faults forward; nft flush chain inet faults forward");
        assert!(
            rules.contains("counter packets") && !rules.contains("counter packets 0 "),
            "{rules}"
        );
    }
}
