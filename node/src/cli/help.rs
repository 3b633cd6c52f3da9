//! The commands in `--help`, grouped by task. clap itself can list them only under one heading.

use clap::Command;

use crate::views::render;
use crate::views::render::STRONG;
use crate::views::render::table::{GAP, wrap};

/// The first group has the everyday commands.
const GROUPS: [(&str, &[&str]); 8] = [
    (
        "Commands",
        &["up", "list", "watch", "announce", "overlap", "branches"],
    ),
    ("After a warning", &["diff", "share", "try"]),
    ("Other views", &["web", "lsp", "status", "log"]),
    ("Sessions and claims", &["run", "end", "release", "restore"]),
    ("Messages and plans", &["post", "inbox", "board", "plan"]),
    (
        "Machines and the remote",
        &[
            "down", "members", "forget", "prune", "publish", "fetch", "peers",
        ],
    ),
    (
        "Set-up and repair",
        &["hooks", "doctor", "service", "node", "completions", "man"],
    ),
    ("Run by coding agents", &["mcp", "hook"]),
];
const INDENT: usize = 2;
const MIN_TEXT_WIDTH: usize = 20;

pub fn grouped(grammar: Command) -> Command {
    let styles = grammar.get_styles().clone();
    let heading = |title: &str| format!("{0}{title}:{0:#}\n", styles.get_header());
    let names = grammar
        .get_subcommands()
        .map(|command| command.get_name().len());
    let column = names.max().unwrap_or(0) + GAP;
    let room = render::width()
        .saturating_sub(INDENT + column)
        .max(MIN_TEXT_WIDTH);
    let entry = |name: &&str| {
        let about = grammar
            .find_subcommand(name)
            .and_then(Command::get_about)
            .map(ToString::to_string);
        let about = wrap(&about.unwrap_or_default(), room)
            .join(&format!("\n{}", " ".repeat(INDENT + column)));
        format!("{:INDENT$}{STRONG}{name:column$}{STRONG:#}{about}\n", "")
    };
    let groups =
        GROUPS.map(|(title, names)| heading(title) + &names.iter().map(entry).collect::<String>());
    let groups = groups.join("\n");
    let options = heading("Options");
    grammar.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{groups}\n{options}{{options}}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let grammar = crate::cli::Cli::command();
        let mut commands: Vec<_> = grammar.get_subcommands().map(Command::get_name).collect();
        let mut grouped = GROUPS.map(|(_, names)| names).concat();
        commands.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, commands);
    }
}
