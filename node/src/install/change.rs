//! Changes to the user's text files, which can be shown before they are applied.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use presence_system::error::Error;

const BOM: &str = "\u{feff}";

/// Who may use a file that we create. An existing file keeps its permissions.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Like `Private`, but also for an existing file, since it may gain a password.
    Secret,
    Private,
    Shared,
    Executable,
}

impl Access {
    fn mode(self) -> u32 {
        match self {
            Self::Secret | Self::Private => 0o600,
            Self::Shared => 0o666,
            Self::Executable => 0o777,
        }
    }
}

pub struct Change {
    path: PathBuf,
    before: Option<String>,
    after: Option<String>,
    access: Access,
    /// Below this folder, the folders that are left empty go with the file.
    tidied_root: Option<PathBuf>,
}

impl Change {
    /// Passes the file's text to `edit`, and returns the change if there is one. A missing file is
    /// passed as an empty text, and an empty result removes the file.
    pub fn prepare(
        path: &Path,
        access: Access,
        edit: impl FnOnce(&str) -> Result<String>,
    ) -> Result<Option<Self>> {
        let left_alone = |cause| {
            Error::refused(format!("{} was left alone: {cause}", path.display()))
                .hint("Fix it and run this again.")
        };
        let before = match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            read => Some(read.map_err(|error| left_alone(error.to_string()))?),
        };
        let whole = before.as_deref().unwrap_or_default();
        let (bom, text) = match whole.strip_prefix(BOM) {
            Some(text) => (BOM, text),
            None => ("", whole),
        };
        let edited = edit(text).map_err(|error| left_alone(error.to_string()))?;
        if edited == text {
            return Ok(None);
        }
        let after = if edited.is_empty() {
            None
        } else {
            Some(format!("{bom}{edited}"))
        };
        Ok(Some(Self {
            path: path.to_owned(),
            before,
            after,
            access,
            tidied_root: None,
        }))
    }

    pub fn tidying_below(self, root: Option<&Path>) -> Self {
        Self {
            tidied_root: root.map(Path::to_owned),
            ..self
        }
    }

    pub fn diff(&self) -> String {
        let name = |text: &Option<String>| match text {
            Some(_) => self.path.to_string_lossy(),
            None => "/dev/null".into(),
        };
        let before = self.before.as_deref().unwrap_or_default();
        let after = self.after.as_deref().unwrap_or_default();
        let diff = similar::TextDiff::from_lines(before, after);
        diff.unified_diff()
            .header(&name(&self.before), &name(&self.after))
            .to_string()
    }

    /// Returns a line that says what was done.
    pub fn apply(&self) -> Result<String> {
        let (verb, result) = match &self.after {
            Some(text) if self.before.is_some() => ("updated", self.write(text)),
            Some(text) => ("created", self.write(text)),
            // The link belongs to whoever manages the user's dotfiles.
            None if self.path.is_symlink() => ("emptied", self.write(self.blank())),
            None => ("removed", self.remove()),
        };
        let path = self.path.display();
        result.map_err(|error| {
            Error::system(format!("cannot write {path}: {error}"))
                .hint("Make it writable and run this again.")
        })?;
        Ok(format!("{verb} {path}"))
    }

    fn remove(&self) -> io::Result<()> {
        fs::remove_file(&self.path)?;
        let Some(root) = &self.tidied_root else {
            return Ok(());
        };
        for folder in self.path.ancestors().skip(1) {
            if folder == root || !folder.starts_with(root) || fs::remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
    }

    fn blank(&self) -> &'static str {
        if self
            .path
            .extension()
            .is_some_and(|extension| extension == "json")
        {
            "{}\n"
        } else {
            ""
        }
    }

    /// Replaces the file in one step, so that a running client never reads half of it.
    fn write(&self, text: &str) -> io::Result<()> {
        let target = if self.path.is_symlink() {
            fs::canonicalize(&self.path)?
        } else {
            self.path.clone()
        };
        let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
        fs::create_dir_all(folder)?;
        let mut builder = tempfile::Builder::new();
        if let Some(permissions) = presence_system::permissions(self.access.mode()) {
            builder.permissions(permissions);
        }
        let mut file = builder.tempfile_in(folder)?;
        if let Ok(existing) = fs::metadata(&target) {
            // A rename would get past the protection that the user gave the file.
            if existing.permissions().readonly() {
                return Err(io::Error::other("it is read-only"));
            }
            if self.access != Access::Secret {
                file.as_file().set_permissions(existing.permissions())?;
            }
        }
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&target)?;
        Ok(())
    }
}

/// One thing to do to the file system.
pub enum Step {
    Edit(Change),
    Move { from: PathBuf, to: PathBuf },
}

impl Step {
    pub fn preview(&self) -> String {
        match self {
            Self::Edit(change) => change.diff(),
            Self::Move { from, to } => format!("move {} to {}\n", from.display(), to.display()),
        }
    }

    pub fn apply(&self) -> Result<String> {
        match self {
            Self::Edit(change) => change.apply(),
            Self::Move { from, to } => {
                let moved = format!("{} to {}", from.display(), to.display());
                fs::rename(from, to).with_context(|| format!("cannot move {moved}"))?;
                Ok(format!("moved {moved}"))
            }
        }
    }
}

/// Everything to do for one client, and what the user should know afterwards.
#[derive(Default)]
pub struct ChangeSet {
    pub steps: Vec<Step>,
    pub notes: Vec<String>,
    /// Why the job is not done even after these steps.
    pub shortfall: Option<Error>,
}
