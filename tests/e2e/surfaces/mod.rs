//! The full-screen view, the web page, the status line and the manuals.

#[cfg(unix)]
mod browser;
#[cfg(unix)]
mod lead;
#[cfg(unix)]
mod lsp;
mod manuals;
#[cfg(unix)]
mod many_sides;
#[cfg(unix)]
mod page;
#[cfg(unix)]
mod plan;
#[cfg(target_os = "linux")]
mod real_editors;
mod status;
#[cfg(unix)]
pub mod tmux;
#[cfg(unix)]
mod watch;
mod web;

use presence_tests::{Machine, World};

/// What a shell, tmux, a terminal or a browser would act on, were it not kept as text.
const HOSTILE: &str = "<img src=x onerror=alert(1)> $(id) #(id) %n \u{1b}[2Jend";

/// Two machines that have changed the same line. `desk` sees the task of each.
fn colliding_team(world: &World) -> [Machine; 2] {
    let [desk, laptop] = world.team(["desk", "laptop"], &["--direct"]);
    for (machine, task) in [
        (&desk, "Rename the token fields"),
        (&laptop, "Fix the login redirect"),
    ] {
        machine.write("src/lib.rs", format!("// {task}\n"));
        machine.ok(&["announce", task, "--session", "s1", "--file", "src/lib.rs"]);
    }
    desk.sees_session("the lines overlap", |session| {
        session["overlaps"][0]["level"] == "lines"
    });
    [desk, laptop]
}
