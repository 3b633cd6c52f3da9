//! The list items, headings and prose of a Markdown text, as a tree of plain words.
//!
//! It goes by lines and indentation, since people nest lists more loosely than Markdown allows.

use regex::Captures;

use super::clauses::is_label;
use super::marks::{Marks, numbered};
use super::{Pattern, pattern};

static HIDDEN: Pattern = pattern!(r"(?ms)\A---\n\w+:.*?^---$|<!--.*?-->");
static UNDERLINED: Pattern = pattern!(r"(?m)^(\pL.*)\n(?:---+|===+) *$");
static FENCE: Pattern = pattern!(r"^(?:```+|~~~+)");
/// Splits a line into its indentation, the mark of a heading or a list item, and its words.
static LINE: Pattern = pattern!(
    r"^(?<indent>[ >]*)(?:(?:[-*_] *){3,}$|(?<hashes>#{1,6}) +|(?<bullet>[-*+] |[•◦▪–]|(?<number>\d{1,9})[.)] ))? *(?<words>.*)"
);
/// Only what a match captures is kept. Code is matched so that nothing inside it is.
static MARKUP: Pattern = pattern!(
    r"(`[^`]*`|\S*/\*\*\S*)|\*\*|\[([^\]]+)\]\([^)]*\)|\\([[:punct:]])|(^|\s)[*_]([^*_\s](?:.*[^*_\s])?)[*_]$"
);

/// Headings have their level as their depth, and all else is deeper.
const BOLD_HEADING_DEPTH: usize = 7;
const PROSE_DEPTH: usize = 8;
const LIST_DEPTH: usize = 9;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    /// An item of any list.
    #[default]
    Bullet,
    Heading,
    /// A line outside lists. The list that follows it is under it.
    Prose,
}

#[derive(Debug, Default)]
pub struct Item {
    pub kind: Kind,
    pub line: usize,
    depth: usize,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub marks: Marks,
    /// The item's own text, with its line breaks and with no markup other than backticks.
    pub text: String,
}

/// Returns the items in the order of the text, so that each comes before those under it.
pub fn items(markdown: &str) -> Vec<Item> {
    let source = tidied(markdown);
    let mut items: Vec<Item> = Vec::new();
    // These are the items that a line may lie under, the outermost first.
    let mut open: Vec<usize> = Vec::new();
    // This item ends in a label such as `Files:`, which takes the plain bullets of at least this depth.
    let mut label: Option<(usize, usize)> = None;
    let mut fence = None;
    let mut follows_text = false;
    for (line, written) in (1..).zip(source.lines()) {
        let mark = FENCE.find(written.trim_start()).map(|mark| mark.as_str());
        if fence.is_some() || mark.is_some() {
            fence = match fence {
                Some(fence)
                    if written.trim().starts_with(fence) && mark == Some(written.trim()) =>
                {
                    None
                }
                _ => fence.or(mark),
            };
            label = None;
            continue;
        }
        let Some((mut item, indent)) = read_line(written, line) else {
            follows_text = false;
            continue;
        };
        let is_counted = written
            .trim_start()
            .starts_with(|c: char| c.is_ascii_digit());
        if let Some((at, least)) = label.filter(|_| !item.marks.has_box && !is_counted)
            && item.depth >= least
        {
            items[at].text += &format!(" {},", item.text);
            continue;
        }
        let is_label = item.text.ends_with(':') && is_label(&item.text);
        let least = LIST_DEPTH + indent + usize::from(item.kind == Kind::Bullet);
        let goes_on = |&at: &usize| {
            items[at].kind == Kind::Bullet
                && (follows_text || items[at].depth < LIST_DEPTH + indent)
        };
        if item.kind == Kind::Prose
            && let Some(at) = open.iter().copied().rfind(goes_on)
        {
            items[at].text += &format!("\n{}", item.text);
            label = Some((at, least)).filter(|_| is_label);
        } else {
            let before = open.iter().find(|&&at| items[at].depth == item.depth);
            item.marks.count_on(before.map(|&at| &items[at].marks));
            open.retain(|&at| items[at].depth < item.depth);
            item.parent = open.last().copied();
            let at = items.len();
            if let Some(parent) = item.parent {
                items[parent].children.push(at);
            }
            label = Some((at, least)).filter(|_| is_label);
            open.push(at);
            items.push(item);
        }
        follows_text = true;
    }
    items
}

/// Returns the item that a line would begin, and its indentation. An empty line gives `None`.
fn read_line(written: &str, line: usize) -> Option<(Item, usize)> {
    let parts = LINE.captures(written)?;
    let indent = parts["indent"].len();
    let words = parts["words"].trim();
    let mut text = MARKUP.replace_all(words, "$1$2$3$4$5").into_owned();
    let is_bold = indent == 0 && words.starts_with("**") && words.ends_with("**");
    let (kind, depth) = match parts.name("hashes") {
        _ if text.is_empty() => return None,
        Some(hashes) => (Kind::Heading, hashes.len()),
        None if parts.name("bullet").is_some() => (Kind::Bullet, LIST_DEPTH + indent),
        None if is_bold && numbered(&text).is_some() => (Kind::Heading, BOLD_HEADING_DEPTH),
        None => (Kind::Prose, PROSE_DEPTH),
    };
    let mut marks = Marks::default();
    if kind != Kind::Prose {
        marks.number = parts.name("number").map(|number| number.as_str().into());
        text = marks.take(&text);
    }
    Some((
        Item {
            kind,
            line,
            depth,
            marks,
            text,
            ..Item::default()
        },
        indent,
    ))
}

/// Undoes what editors, terminals and word processors do to a list, and keeps its line numbers.
fn tidied(markdown: &str) -> String {
    let text = markdown
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let text = anstream::adapter::strip_str(&text).to_string();
    let text = text
        .replace(['\u{a0}', '\u{202f}', '\u{3000}'], " ")
        .replace('\t', "    ");
    let text = HIDDEN.replace_all(&text, |hidden: &Captures| {
        "\n".repeat(hidden[0].matches('\n').count())
    });
    UNDERLINED.replace_all(&text, "## $1\n").into()
}
