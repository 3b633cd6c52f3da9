//! The list items of a Markdown text, as plain words.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

#[derive(Debug, Default)]
pub struct Item {
    pub line: usize,
    /// Tells the lists of a file apart.
    pub list: usize,
    pub parent: Option<usize>,
    /// In a numbered list.
    pub number: Option<u64>,
    /// `Some` if it has a box.
    pub is_ticked: Option<bool>,
    /// Without the items under it, and without markup other than backticks. Lines stay lines.
    pub text: String,
}

struct OpenList {
    start: usize,
    /// What its last item said, and what that counted as.
    last_number: Option<(u64, u64)>,
}

/// In the order of the text, so that an item comes before those under it.
pub fn items(markdown: &str) -> Vec<Item> {
    let source = tidied(markdown);
    let options = Options::ENABLE_STRIKETHROUGH | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let (mut items, mut lists, mut open) = (Vec::<Item>::new(), Vec::<OpenList>::new(), Vec::new());
    let (mut is_struck, mut line, mut counted_to) = (false, 1, 0);
    for (event, range) in Parser::new_ext(&source, options).into_offset_iter() {
        let mut write = |words: &str| open.last().into_iter().for_each(|&at: &usize| items[at].text += words);
        match event {
            Event::Start(Tag::List(_)) => lists.push(OpenList { start: range.start, last_number: None }),
            Event::End(TagEnd::List(_)) => _ = lists.pop(),
            Event::Start(Tag::Item) => {
                let Some(list) = lists.last_mut() else { continue };
                let marker = source[range.clone()].trim_start();
                let start = range.end - marker.len();
                line += source[counted_to..start].matches('\n').count();
                counted_to = start;
                let (number, parent) = (list.number(marker), open.last().copied());
                open.push(items.len());
                items.push(Item { line, list: list.start, parent, number, ..Item::default() });
            }
            Event::End(TagEnd::Item) => _ = open.pop(),
            Event::Start(Tag::Strikethrough) => is_struck = true,
            Event::End(TagEnd::Strikethrough) => is_struck = false,
            _ if is_struck => {}
            Event::Text(words) => write(&words),
            // `Vec<T>` is far more common here than markup.
            Event::InlineHtml(words) if !words.starts_with("<!--") => write(&words),
            Event::Code(code) => write(&format!("`{code}`")),
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Paragraph | TagEnd::Heading(_)) => {
                write("\n")
            }
            _ => {}
        }
    }
    items.iter_mut().for_each(Item::take_box);
    items
}

/// Undoes what editors, terminals and word processors do to a list.
fn tidied(markdown: &str) -> String {
    let text = markdown.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let text =
        anstream::adapter::strip_str(&text).to_string().replace(['\u{a0}', '\u{202f}', '\u{3000}'], " ");
    let with_dash = |line: &str| match line.trim_start().strip_prefix(['•', '◦', '▪', '–']) {
        Some(rest) => format!("{}- {}\n", &line[..line.len() - line.trim_start().len()], rest.trim_start()),
        None => format!("{line}\n"),
    };
    text.lines().map(with_dash).collect()
}

impl OpenList {
    /// As it is written, unless every item says `1.` and leaves the counting to Markdown.
    fn number(&mut self, marker: &str) -> Option<u64> {
        let written = marker.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        let number =
            self.last_number.filter(|(said, _)| *said == written).map_or(written, |(_, last)| last + 1);
        self.last_number = Some((written, number));
        Some(number)
    }
}

impl Item {
    fn take_box(&mut self) {
        let Some((mark, rest)) = self.text.trim_start().strip_prefix('[').and_then(|it| it.split_once(']'))
        else {
            return;
        };
        if let "" | "x" | "X" = mark.trim() {
            (self.is_ticked, self.text) = (Some(!mark.trim().is_empty()), rest.into());
        }
    }
}
