//! The list items, headings and paragraphs of a Markdown text, as a tree of plain words.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::clauses::heads_list;
use super::marks::{Marks, STRUCK, numbered};

/// The level of a numbered line in bold, which people write in place of a heading.
const BOLD_LEVEL: usize = 7;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    /// An item of any list.
    #[default]
    Bullet,
    Heading,
    /// A paragraph outside lists. The list that follows it is under it.
    Prose,
}

#[derive(Debug, Default)]
pub struct Item {
    pub kind: Kind,
    pub line: usize,
    /// Tells the lists of a file apart. The headings of one level are a list too.
    pub list: usize,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub marks: Marks,
    /// The item's own text, with its line breaks and with no markup other than backticks.
    pub text: String,
}

struct OpenList {
    start: usize,
    parent: Option<usize>,
    /// The parent of the list's last item. It is `parent`, unless a label has come since.
    holder: Option<usize>,
    is_begun: bool,
    /// The number written on the list's last item, and the number that this counted as.
    last_number: Option<(u64, u64)>,
}

/// Returns the items in the order of the text, so that each comes before those under it.
pub fn items(markdown: &str) -> Vec<Item> {
    let source = tidied(markdown);
    let options = Options::ENABLE_STRIKETHROUGH | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut items: Vec<Item> = Vec::new();
    let mut lists: Vec<OpenList> = Vec::new();
    // These are the indexes of the items that have begun and not ended.
    let mut open: Vec<usize> = Vec::new();
    // These are the level and index of each heading that the text is now under.
    let mut headings: Vec<(usize, usize)> = Vec::new();
    let mut line = 1;
    let mut counted_to = 0;
    for (event, range) in Parser::new_ext(&source, options).into_offset_iter() {
        let mut write = |words: &str| {
            if let Some(&at) = open.last() {
                items[at].text += words;
            }
        };
        let written = source[range.clone()].trim_start();
        let mut begun = None;
        match event {
            Event::Start(Tag::List(_)) => {
                let paragraph_before = items
                    .len()
                    .checked_sub(1)
                    .filter(|&last| items[last].kind == Kind::Prose);
                let parent = open
                    .last()
                    .copied()
                    .or(paragraph_before)
                    .or(headings.last().map(|(_, place)| *place));
                lists.push(OpenList {
                    start: range.start,
                    parent,
                    holder: parent,
                    is_begun: false,
                    last_number: None,
                })
            }
            Event::End(TagEnd::List(_)) => _ = lists.pop(),
            Event::Start(Tag::Item) => {
                let Some(list) = lists.last_mut() else {
                    continue;
                };
                let parent = list.parent_of_next(&mut items, open.last().copied(), written);
                let marks = Marks {
                    number: list.number(written).map(|number| number.to_string()),
                    ..Marks::default()
                };
                begun = Some(Item {
                    list: list.start,
                    parent,
                    marks,
                    ..Item::default()
                });
            }
            Event::Start(tag @ (Tag::Heading { .. } | Tag::Paragraph)) if lists.is_empty() => {
                let level = match tag {
                    Tag::Heading { level, .. } => Some(level as usize),
                    _ => is_bold_heading(written).then_some(BOLD_LEVEL),
                };
                headings.retain(|(above, _)| level.is_none_or(|level| *above < level));
                let parent = headings.last().map(|(_, place)| *place);
                if let Some(level) = level {
                    headings.push((level, items.len()));
                }
                let kind = if level.is_some() {
                    Kind::Heading
                } else {
                    Kind::Prose
                };
                begun = Some(Item {
                    kind,
                    list: usize::MAX - level.unwrap_or(0),
                    parent,
                    ..Item::default()
                });
            }
            Event::End(TagEnd::Item) => _ = open.pop(),
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_)) if lists.is_empty() => {
                _ = open.pop()
            }
            Event::Start(Tag::Strikethrough) => write(&STRUCK[0].to_string()),
            Event::End(TagEnd::Strikethrough) => write(&STRUCK[1].to_string()),
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis)
                if is_name(&source, &range) =>
            {
                write(&written[..1])
            }
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if is_name(&source, &range) => {
                write(&written[..2])
            }
            Event::Text(words) => write(&words),
            // `Vec<T>` is far more common here than markup.
            Event::InlineHtml(words) if !words.starts_with("<!--") => write(&words),
            Event::Code(code) => write(&format!("`{code}`")),
            Event::SoftBreak
            | Event::HardBreak
            | Event::End(TagEnd::Paragraph | TagEnd::Heading(_)) => write("\n"),
            _ => {}
        }
        if let Some(item) = begun {
            let start = range.end - written.len();
            let place = items.len();
            line += source[counted_to..start].matches('\n').count();
            counted_to = start;
            if let Some(parent) = item.parent {
                items[parent].children.push(place);
            }
            open.push(place);
            items.push(Item { line, ..item });
        }
    }
    for Item {
        kind, marks, text, ..
    } in &mut items
    {
        *text = if *kind == Kind::Prose {
            Marks::default().take(text)
        } else {
            marks.take(text)
        };
    }
    items
}

/// Whether an item has neither a number nor a box, either of which would mark it as a task.
fn is_plain_bullet(written: &str) -> bool {
    let first_line = written.lines().next().unwrap_or_default();
    let Some(words) = first_line.strip_prefix(['-', '*', '+']) else {
        return false;
    };
    let mut marks = Marks::default();
    marks.take(words);
    !marks.has_box
}

fn is_bold_heading(paragraph: &str) -> bool {
    let words = paragraph
        .trim_end()
        .strip_prefix("**")
        .and_then(|rest| rest.strip_suffix("**"));
    words.is_some_and(|words| !words.contains('\n') && numbered(words).is_some())
}

/// Whether what Markdown takes for emphasis belongs to a name, as in `src/__init__.py` or `a/*.rs b/*.rs`.
fn is_name(source: &str, range: &Range<usize>) -> bool {
    let span = &source[range.clone()];
    let after = &source[range.end..];
    let is_dunder =
        span.starts_with("__") && span.chars().all(|c| c == '_' || c.is_ascii_lowercase());
    let goes_on = after
        .strip_prefix(['.', '/'])
        .is_some_and(|rest| rest.starts_with(char::is_alphanumeric));
    source[..range.start].ends_with('/') || is_dunder || span.starts_with('_') && goes_on
}

/// Undoes what editors, terminals and word processors do to a list.
fn tidied(markdown: &str) -> String {
    let text = markdown
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let text = anstream::adapter::strip_str(&text)
        .to_string()
        .replace(['\u{a0}', '\u{202f}', '\u{3000}'], " ");
    let with_dash = |line: &str| match line.trim_start().strip_prefix(['•', '◦', '▪', '–'])
    {
        Some(rest) => format!(
            "{}- {}\n",
            &line[..line.len() - line.trim_start().len()],
            rest.trim_start()
        ),
        None => format!("{line}\n"),
    };
    text.lines().map(with_dash).collect()
}

impl OpenList {
    /// To Markdown, a line such as `Files:` continues the item before it. This makes it an item of its own,
    /// which holds the plain bullets that follow. `around` is the item that the list is in.
    fn parent_of_next(
        &mut self,
        items: &mut Vec<Item>,
        around: Option<usize>,
        written: &str,
    ) -> Option<usize> {
        let title = self.item_before_next(items, around).and_then(|place| {
            let (rest, title) = items[place].text.trim_end().rsplit_once('\n')?;
            title.ends_with(':').then_some((place, rest.len() + 1))
        });
        self.is_begun = true;
        match (title, self.label(items)) {
            _ if !is_plain_bullet(written) => self.holder = self.parent,
            (Some((place, start)), _) if heads_list(&items[place].text).is_some() => {
                let text = items[place].text.split_off(start);
                let parent = self
                    .label(items)
                    .map_or(Some(place), |earlier| items[earlier].parent);
                self.holder = Some(items.len());
                if let Some(parent) = parent {
                    items[parent].children.extend(self.holder);
                }
                items.push(Item {
                    line: items[place].line,
                    list: self.start,
                    parent,
                    text,
                    ..Item::default()
                });
            }
            // Any other title, such as `Steps:`, ends a label's list.
            (Some((place, start)), Some(label)) => {
                items[place].text.truncate(start);
                self.holder = items[label].parent;
            }
            _ => {}
        }
        self.holder
    }

    /// Within a list only a label's entries count, or a label would claim the tasks that follow it.
    fn item_before_next(&self, items: &[Item], around: Option<usize>) -> Option<usize> {
        let last = items.len().checked_sub(1);
        let last = last
            .filter(|&last| items[last].kind == Kind::Bullet && items[last].parent == self.holder);
        if self.is_begun {
            self.label(items).and(last)
        } else {
            around.or(last)
        }
    }

    fn label(&self, items: &[Item]) -> Option<usize> {
        self.holder
            .filter(|&holder| heads_list(&items[holder].text).is_some())
    }

    /// Returns an item's number as written. Where items repeat one number, such as `1.`, it counts on
    /// as Markdown does.
    fn number(&mut self, marker: &str) -> Option<u64> {
        let written = marker
            .split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()?;
        let number = self
            .last_number
            .filter(|(said, _)| *said == written)
            .map_or(written, |(_, last)| last + 1);
        self.last_number = Some((written, number));
        Some(number)
    }
}
