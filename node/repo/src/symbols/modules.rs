//! Relates imports to the files that they mean. A module's path is that of its file without the
//! extension, or that of its folder.

use presence_proto::text::{Name, RepoPath};

use super::rules::Rules;

/// The folder that holds a project's source, and that imports do not name.
const SOURCE_FOLDER: &str = "src";

/// An import as it is written.
pub struct Written {
    start: Start,
    segments: Vec<String>,
    /// The name that is taken from the module, unless the module is imported as a whole.
    pub name: Option<Name>,
    /// The offset of the import's first segment, which all the names of one statement share.
    pub statement: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Start {
    /// The path starts at a root that only a manifest or the environment knows.
    Unknown,
    /// It starts this many folders above the file's own.
    Folder(usize),
    /// It starts this many modules above the file's own.
    Module(usize),
    Project,
}

impl Written {
    /// Joins the pieces of a path. If `ends_in_name`, the last segment is a name in the module. An
    /// import in a nested module is left out if it starts from there.
    pub fn read<'a>(
        pieces: impl Iterator<Item = &'a [u8]>,
        ends_in_name: bool,
        is_nested: bool,
        statement: usize,
    ) -> Option<Self> {
        let mut start = Start::Unknown;
        let mut segments = Vec::new();
        for piece in pieces {
            let text = str::from_utf8(piece).ok()?;
            if text.starts_with(['"', '\'']) {
                let text = text.trim_matches(['"', '\'']);
                segments.extend(text.split('/').map(String::from));
                if text.starts_with('.') {
                    start = Start::Folder(0);
                }
                continue;
            }
            let named = text.trim_start_matches('.');
            if let Some(up) = (text.len() - named.len()).checked_sub(1) {
                start = Start::Folder(up);
            }
            for segment in named.split(['.', ':']).map(str::trim) {
                match (segment, start) {
                    ("", _) => {}
                    ("crate", _) => start = Start::Project,
                    ("self", Start::Unknown) if segments.is_empty() => start = Start::Module(0),
                    ("super", Start::Module(up)) => start = Start::Module(up + 1),
                    ("super", _) => start = Start::Module(1),
                    _ => segments.push(segment.into()),
                }
            }
        }
        // Peers are sent the path, so it may not be a URL with a password, or any other text.
        let is_plain = |segment: &String| {
            let is_allowed = |c: char| c.is_alphanumeric() || "_-.@~$#".contains(c);
            segment.chars().all(is_allowed)
        };
        if !segments.iter().all(is_plain) || (is_nested && matches!(start, Start::Module(_))) {
            return None;
        }
        let name = if ends_in_name {
            Some(segments.pop()?.into())
        } else {
            None
        };
        Some(Self {
            start,
            segments,
            name,
            statement,
        })
    }

    /// The module's path as seen from `file`. It starts with `/` if it is known from the root.
    pub fn module(&self, file: &str, rules: &Rules) -> Option<RepoPath> {
        let (from, up) = match self.start {
            Start::Unknown if self.segments.is_empty() => return None,
            Start::Unknown => return Some(self.segments.join("/").into()),
            Start::Folder(up) => (folder(file), up),
            Start::Module(up) => (module_of(file, rules), up),
            Start::Project => (project_of(file)?, 0),
        };
        let mut path: Vec<_> = segments(from).collect();
        path.truncate(path.len().checked_sub(up)?);
        for segment in &self.segments {
            match segment.as_str() {
                "" | "." => {}
                ".." => path.truncate(path.len().checked_sub(1)?),
                segment => path.push(segment),
            }
        }
        let path = path.join("/");
        // An import of a file may have an extension, or name the index of a folder.
        let module = match self.start {
            Start::Folder(_) => module_of(&path, rules),
            _ => &path,
        };
        Some(format!("/{module}").into())
    }
}

/// The path of the module to which the file at `path` belongs.
pub fn module_of<'a>(path: &'a str, rules: &Rules) -> &'a str {
    if rules.folder_modules {
        return folder(path);
    }
    let plain = match path.rsplit_once('.') {
        Some((plain, _)) if super::can_parse(path) => plain.strip_suffix(".d").unwrap_or(plain),
        _ => path,
    };
    if rules.index_files.contains(last_segment(plain).as_bytes()) {
        return folder(plain);
    }
    plain
}

/// The source folder that holds the file, if it is in one.
pub fn project_of(path: &str) -> Option<&str> {
    let mut folders = std::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0));
    folders.find(|folder| last_segment(folder) == SOURCE_FOLDER)
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn last_segment(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn is_inside(path: &str, folder: &str) -> bool {
    folder.is_empty()
        || path
            .strip_prefix(folder)
            .is_some_and(|rest| rest.starts_with('/'))
}

fn segments(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

/// How sure it is that an import means a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    /// The ends of the paths agree. It takes a name from the module to be sure.
    Likely,
    Sure,
}

/// Whether the `import` in the file `importer` means `module`.
pub fn fit(import: &str, importer: &str, module: &str) -> Fit {
    if let Some(from_root) = import.strip_prefix('/') {
        return if from_root == module {
            Fit::Sure
        } else {
            Fit::No
        };
    }
    // An alias such as `@` stands for the source folder.
    let is_named = |segment: &&str| *segment != SOURCE_FOLDER && !["@", "~"].contains(segment);
    let plain = |path| -> Vec<_> {
        let named = segments(path).rev().filter(is_named);
        named.map(|segment| segment.replace('-', "_")).collect()
    };
    let written = plain(import);
    let actual = plain(module);
    let shared = written
        .iter()
        .zip(&actual)
        .take_while(|(a, b)| a == b)
        .count();
    let project = project_of(module);
    let is_same_project = project.is_some() && project == project_of(importer);
    match shared {
        0 => Fit::No,
        _ if shared == written.len() && (shared > 1 || actual.len() == 1) => Fit::Sure,
        // Inside a project, `std::io` is not its own `src/io`.
        1 if written.len() > 1 && (actual.len() > 1 || is_same_project) => Fit::No,
        _ => Fit::Likely,
    }
}
