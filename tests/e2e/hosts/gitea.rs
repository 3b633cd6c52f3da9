//! Gitea, over HTTPS on port 443 and over its own ssh server. The user `team` owns the repositories.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;

use presence_tests::{Certificate, Machine, Ran, Running, World};
use serde_json::{Value, json};

use super::agent::SshAgent;
use super::{await_port, make_key, trust_host};

/// Gitea does not run as root.
pub const USER_ID: u32 = 4321;
const SSH_PORT: u16 = 2222;
const PASSWORD: &str = "s3cret-Passw0rd";

pub struct Gitea {
    world: World,
    authority: String,
    _process: Running,
}

pub fn https(repository: &str) -> String {
    format!("https://127.0.0.1/{repository}.git")
}

pub fn ssh(repository: &str) -> String {
    format!("ssh://git@127.0.0.1:{SSH_PORT}/{repository}.git")
}

impl Gitea {
    /// It has `team/app`, with the world's files, to which `ada` may push and which `bob` may read.
    pub fn start(world: &World, is_private: bool) -> Self {
        let (folder, Certificate { ca, cert, key }) = (
            world.path("gitea"),
            Certificate::issue(world, "Hosts", "127.0.0.1"),
        );
        fs::create_dir(&folder).unwrap();
        let settings = format!(
            "RUN_USER = gitea\nRUN_MODE = prod\n[database]\nDB_TYPE = sqlite3\n[log]\nLEVEL = Warn\n\
             [security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1\n\
             [server]\nPROTOCOL = https\nDOMAIN = 127.0.0.1\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = 443\n\
             CERT_FILE = {cert}\nKEY_FILE = {key}\nOFFLINE_MODE = true\nLFS_START_SERVER = true\n\
             START_SSH_SERVER = true\nBUILTIN_SSH_SERVER_USER = git\nSSH_LISTEN_HOST = 127.0.0.1\nSSH_PORT = {SSH_PORT}\n\
             [cron.update_checker]\nENABLED = false\n"
        );
        fs::write(folder.join("app.ini"), settings).unwrap();
        Ran::of(
            world
                .command("chown")
                .args(["-R", &USER_ID.to_string(), "gitea", &cert, &key]),
        )
        .ok();
        let gitea = |arguments: &str| {
            let mut gitea = world.command("gitea");
            gitea
                .uid(USER_ID)
                .gid(USER_ID)
                .current_dir(&folder)
                .env_remove("GIT_CONFIG_GLOBAL");
            gitea
                .env("HOME", &folder)
                .env("USER", "gitea")
                .env("GITEA_WORK_DIR", &folder);
            gitea
                .arg("--config")
                .arg(folder.join("app.ini"))
                .args(arguments.split(' '));
            gitea
        };
        Ran::of(&mut gitea("migrate")).ok();
        for user in ["team", "ada", "bob"] {
            let account =
                format!("--username {user} --email {user}@example.invalid --password {PASSWORD}");
            Ran::of(&mut gitea(&format!(
                "admin user create {account} --must-change-password=false"
            )))
            .ok();
        }
        let process =
            Running::start(gitea("web").stderr(File::create(world.path("gitea.log")).unwrap()));
        [443, SSH_PORT].into_iter().for_each(await_port);
        trust_host(world, SSH_PORT);
        world.git(
            &world.remote,
            &["config", "--global", "http.sslCAInfo", &ca],
        );

        let gitea = Self {
            world: world.clone(),
            authority: ca,
            _process: process,
        };
        gitea.api(
            "team",
            "POST user/repos",
            json!({"name": "app", "private": is_private}),
        );
        gitea.permit("ada", "write");
        gitea.permit("bob", "read");
        world.git(
            &world.remote,
            &[
                "push",
                "-q",
                &format!("https://team:{PASSWORD}@127.0.0.1/team/app.git"),
                "main",
            ],
        );
        gitea
    }

    /// `request` is a method and a path.
    #[track_caller]
    pub fn api(&self, user: &str, request: &str, body: Value) -> Value {
        let (method, path) = request.split_once(' ').unwrap();
        let mut curl = self.world.command("curl");
        curl.args([
            "-sS",
            "--fail-with-body",
            "--cacert",
            &self.authority,
            "-u",
            &format!("{user}:{PASSWORD}"),
        ]);
        curl.args([
            "-X",
            method,
            "--json",
            &body.to_string(),
            &format!("https://127.0.0.1/api/v1/{path}"),
        ]);
        serde_json::from_str(&Ran::of(&mut curl).ok()).unwrap_or_default()
    }

    pub fn permit(&self, user: &str, permission: &str) {
        self.api(
            "team",
            &format!("PUT repos/team/app/collaborators/{user}"),
            json!({"permission": permission}),
        );
    }

    /// A machine with a clone of `url`, and no credentials yet.
    pub fn machine(&self, label: &str, url: &str) -> Machine {
        let machine = self.world.machine(label);
        machine.git(&["remote", "set-url", "origin", url]);
        machine
    }

    /// A machine with a clone of `team/app`, and git's own credential helper that keeps a file.
    pub fn machine_of(&self, user: &str, label: &str) -> Machine {
        let mut machine = self.machine(label, &https("team/app"));
        self.store_password(user, &mut machine);
        machine
    }

    pub fn store_password(&self, user: &str, machine: &mut Machine) {
        let own_settings = machine.repo.with_file_name("gitconfig");
        fs::copy(self.world.path("gitconfig"), &own_settings).unwrap();
        machine.set("GIT_CONFIG_GLOBAL", own_settings.display());
        machine.git(&["config", "--global", "credential.helper", "store"]);
        let credential = format!("url=https://{user}:{PASSWORD}@127.0.0.1\n");
        Ran::with_input(
            machine.command("git").args(["credential", "approve"]),
            &credential,
        )
        .ok();
    }

    pub fn agent_of(&self, user: &str) -> SshAgent {
        let key = format!("{user}-key");
        self.api(
            user,
            "POST user/keys",
            json!({"title": key, "key": make_key(&self.world, &key)}),
        );
        SshAgent::holding(&self.world, user, &key)
    }

    /// The names of the presence refs in a repository.
    pub fn presence_refs(&self, repository: &str) -> Vec<String> {
        let listed = self.git(
            repository,
            &[
                "for-each-ref",
                "--format=%(refname:lstrip=3)",
                "refs/harnery",
            ],
        );
        listed.lines().map(str::to_owned).collect()
    }

    /// Runs git in the server's own copy.
    pub fn git(&self, repository: &str, arguments: &[&str]) -> String {
        let folder = format!("--git-dir=gitea/data/gitea-repositories/{repository}.git");
        self.world.git(
            &self.world.path(""),
            &[&[folder.as_str()], arguments].concat(),
        )
    }
}
