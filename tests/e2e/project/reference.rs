//! Makes the reference from the programs' help and from the definition of the settings. To write it anew:
//!
//! ```sh
//! UPDATE_MANUAL=1 cargo test --workspace --test e2e project::reference
//! ```

use std::{env, fs};

use presence_tests::{Machine, Ran, World, binary};

use super::root;

const START: &str = "<!-- generated -->\n";
const END: &str = "<!-- end -->\n";

/// Many commands take these, so the page explains them once.
const COMMON_FLAGS: [&str; 2] = ["--json", "--session <ID>"];
const LEFT_OUT: [&str; 3] = ["help", "-h, --help", "-V, --version"];
/// Clap indents a name by at most this much, and the further lines of its text by more.
const MAX_NAME_INDENT: usize = 6;

#[test]
fn the_commands_are_those_of_the_program() {
    let desk = World::default().machine("desk");
    let mut text = String::new();
    for group in Help::parse(&desk.ok(&["-h"])).sections {
        if group.title == "Options" {
            continue;
        }
        let title = group.title.replace("Commands", "Everyday commands");
        text += &format!("\n## {title}\n");
        for command in &group.entries {
            text += &describe(&desk, &[&command.name]);
        }
    }
    check("docs/commands.md", &text);
}

#[test]
fn the_settings_are_those_of_the_program() {
    let source = fs::read_to_string(root().join("node/src/settings/files.rs")).unwrap();
    let fields = source
        .lines()
        .skip_while(|line| *line != "struct File {")
        .skip(1)
        .take_while(|line| !line.contains("#[serde(skip)]"));
    let mut text = String::new();
    let mut comment = String::new();
    for line in fields.map(str::trim) {
        if let Some(words) = line.strip_prefix("///") {
            comment += words;
        } else if let Some((key, _)) = line.split_once(": ") {
            assert!(!comment.is_empty(), "the key `{key}` has no comment");
            text += &format!("- `{key}`:{comment}\n");
            comment.clear();
        }
    }
    check("docs/settings.md", &text);
}

#[test]
fn the_relays_settings_are_those_of_the_program() {
    let desk = World::default().machine("desk");
    let help = Ran::of(desk.command(binary("presence-relay")).arg("-h")).ok();
    let mut text = String::new();
    for section in Help::parse(&help).sections {
        for mut flag in section.entries {
            // The page gives the rule for the variables' names.
            flag.text
                .truncate(flag.text.find(" [env:").unwrap_or(flag.text.len()));
            text += &flag.item();
        }
    }
    check("docs/relay.md", &text);
}

/// Describes one command, and then each of its subcommands.
fn describe(desk: &Machine, command: &[&str]) -> String {
    let help = Help::parse(&desk.ok(&[command, &["-h"]].concat()));
    let mut usage = help.usage.replace(" [OPTIONS]", "");
    let mut items = String::new();
    let mut subcommands = String::new();
    for section in &help.sections {
        for entry in &section.entries {
            if section.title == "Commands" {
                subcommands += &describe(desk, &[command, &[&entry.name]].concat());
            } else if COMMON_FLAGS.contains(&entry.name.as_str()) {
                usage += &format!(" [{}]", entry.name);
            } else {
                items += &entry.item();
            }
        }
    }
    format!("\n**`{usage}`**: {}.\n{items}{subcommands}", help.about)
}

/// Compares the generated part of a page with `text`, or replaces it if `UPDATE_MANUAL` is set.
fn check(page: &str, text: &str) {
    let path = root().join(page);
    let whole = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let (before, rest) = whole.split_once(START).unwrap();
    let (written, after) = rest.split_once(END).unwrap();
    if env::var_os("UPDATE_MANUAL").is_some() {
        fs::write(path, [before, START, text, END, after].concat()).unwrap();
        return;
    }
    assert!(
        written == text,
        "{page} is out of date. Run `UPDATE_MANUAL=1 cargo test --workspace --test e2e project::reference`."
    );
}

/// What `-h` prints, with wrapped lines joined again.
struct Help {
    about: String,
    usage: String,
    sections: Vec<Section>,
}

struct Section {
    title: String,
    entries: Vec<Entry>,
}

/// A command, an argument or a flag.
struct Entry {
    name: String,
    text: String,
}

impl Help {
    fn parse(help: &str) -> Self {
        let (about, rest) = help.split_once("\n\nUsage: ").unwrap();
        Self {
            about: about.replace('\n', " "),
            usage: rest.lines().next().unwrap().replace(".exe", ""),
            sections: rest.split("\n\n").filter_map(Section::parse).collect(),
        }
    }
}

impl Section {
    fn parse(paragraph: &str) -> Option<Self> {
        let mut lines = paragraph.lines();
        let title = lines.next()?.strip_suffix(':')?.to_owned();
        let mut entries: Vec<Entry> = Vec::new();
        for line in lines {
            let words = line.trim_start();
            if line.len() - words.len() > MAX_NAME_INDENT {
                entries.last_mut()?.text += &format!(" {words}");
                continue;
            }
            let (name, text) = words.split_once("  ").unwrap_or((words, ""));
            entries.push(Entry {
                name: name.into(),
                text: text.into(),
            });
        }
        entries.retain(|entry| !LEFT_OUT.contains(&entry.name.as_str()));
        Some(Self { title, entries })
    }
}

impl Entry {
    fn item(&self) -> String {
        format!("- `{}`: {}\n", self.name, self.text.trim())
    }
}
