//! A patch in git's format, cut into its files.

use gix::bstr::{BStr, BString, ByteSlice};
use presence_proto::text::RepoPath;

use crate::patch::PatchedFile;
use crate::paths::is_within;

/// No line of a file's content can pass for this, since each starts with a sign or a space.
const HEADER: &[u8] = b"diff --git ";

#[derive(Default)]
pub struct Patch {
    pub files: Vec<FilePatch>,
}

pub struct FilePatch {
    pub path: BString,
    pub renamed_from: Option<BString>,
    pub text: Vec<u8>,
}

impl Patch {
    /// What comes before the first file's header is dropped.
    pub fn parse(bytes: &[u8]) -> Self {
        let mut files: Vec<FilePatch> = Vec::new();
        for line in bytes.lines_with_terminator() {
            if let Some(names) = line.strip_prefix(HEADER) {
                files.push(FilePatch {
                    path: second_name(names),
                    renamed_from: None,
                    text: Vec::new(),
                });
            }
            let Some(file) = files.last_mut() else {
                continue;
            };
            if let Some(name) = line.strip_prefix(b"rename from ") {
                file.renamed_from = Some(unquoted(name));
            } else if let Some(name) = line.strip_prefix(b"rename to ") {
                file.path = unquoted(name);
            }
            file.text.extend(line);
        }
        Self { files }
    }

    /// Keeps the files in `scope`, or all if that is empty.
    pub fn within(mut self, scope: &[RepoPath]) -> Self {
        self.files.retain(|file| {
            file.paths()
                .any(|path| is_within(&RepoPath::from(path.to_string()), scope))
        });
        self
    }

    pub fn bytes(&self) -> Vec<u8> {
        let texts: Vec<_> = self.files.iter().map(|file| &file.text[..]).collect();
        texts.concat()
    }

    pub fn summary(&self) -> Vec<PatchedFile> {
        self.files.iter().map(FilePatch::summary).collect()
    }
}

impl FilePatch {
    pub fn paths(&self) -> impl Iterator<Item = &BStr> {
        self.renamed_from
            .iter()
            .chain([&self.path])
            .map(|path| path.as_bstr())
    }

    /// The lines from the first hunk on.
    pub fn hunks(&self) -> impl Iterator<Item = &[u8]> {
        self.text
            .lines_with_terminator()
            .skip_while(|line| !line.starts_with(b"@@ "))
    }

    pub fn is_binary(&self) -> bool {
        self.text.contains_str("\nGIT binary patch\n")
    }

    fn summary(&self) -> PatchedFile {
        let count = |sign| self.hunks().filter(|line| line.starts_with(sign)).count();
        PatchedFile {
            path: self.path.to_string().into(),
            renamed_from: self
                .renamed_from
                .as_ref()
                .map(|path| path.to_string().into()),
            added: count(b"+"),
            removed: count(b"-"),
            binary: self.is_binary(),
        }
    }
}

/// Reads the second name of `a/NAME b/NAME`. A name may have spaces, so we cut in the middle. The two
/// names differ only for a rename, and then a later line gives the new name.
fn second_name(names: &[u8]) -> BString {
    let name = unquoted(&names[names.len() / 2..]);
    name.strip_prefix(b"b/").unwrap_or(&name).into()
}

fn unquoted(name: &[u8]) -> BString {
    let name = name.strip_suffix(b"\n").unwrap_or(name).as_bstr();
    gix::quote::ansi_c::undo(name).map_or(name.into(), |(name, _)| name.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_with_spaces_quotes_and_renames_are_read_and_content_is_never_a_header() {
        let text = concat!(
            "diff --git a/a b/c b/a b/c\n--- a/a b/c\t\n+++ b/a b/c\t\n@@ -1 +1,2 @@\n---- x\n+diff --git a/x b/x\n+++ y\n",
            "diff --git \"a/\\303\\251\\tb\" \"b/\\303\\251\\tb\"\nGIT binary patch\nliteral 1\n",
            "diff --git a/old name b/new\nrename from old name\nrename to new\n",
        );
        let patch = Patch::parse(text.as_bytes());
        assert_eq!(patch.bytes(), text.as_bytes());
        assert!(
            patch
                .files
                .iter()
                .map(|file| file.path.to_string())
                .eq(["a b/c", "é\tb", "new"])
        );
        let counts = patch
            .summary()
            .into_iter()
            .map(|file| (file.added, file.removed, file.binary));
        assert!(counts.eq([(2, 1, false), (0, 0, true), (0, 0, false)]));
        assert_eq!(
            patch.within(&["old name".into(), "a b".into()]).files.len(),
            2
        );
    }
}
