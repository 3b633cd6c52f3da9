//! A trial runs a command in a temporary copy of a merge. This keeps that command from testing the user's
//! own checkout by accident.
//!
//! Variables, links and editable Python installs can all name a checkout. Each is pointed at the same
//! place in the merge, which is called its *counterpart*. What cannot be pointed there is refused.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf, is_separator};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use presence_system::error::Error;
use presence_system::{real_path, symlink};

use super::{Side, Trial};
use crate::checkout::worktrees;
use crate::patch::Work;

/// What may stand around a path in a variable or a shell line.
const DELIMITERS: [char; 13] = [
    ' ', '\t', '\n', ':', ';', ',', '=', '"', '\'', '(', ')', '&', '|',
];

pub struct Redirect {
    /// The worktrees of our clone, and the other side's. A checkout that lies inside another comes first.
    checkouts: Vec<PathBuf>,
    merge: PathBuf,
    /// A folder for our own files, which is removed with the trial.
    folder: PathBuf,
    /// The variables that the command gets in place of the inherited ones.
    pub variables: BTreeMap<OsString, OsString>,
    pub notes: Vec<String>,
}

impl Redirect {
    /// `root` is our checkout, and `command` has the program and its arguments.
    pub fn prepare(
        trial: &Trial,
        root: &Path,
        sides: &[Side],
        command: &[OsString],
    ) -> Result<Self> {
        let mut checkouts = worktrees::of_clone(&worktrees::common_dir(root));
        checkouts.extend(real_path(root));
        for side in sides {
            if let Work::Checkout(theirs) = &side.work {
                checkouts.extend(real_path(theirs));
            }
        }
        checkouts.sort_by(|a, b| b.cmp(a));
        checkouts.dedup();
        let mut redirect = Self {
            checkouts,
            merge: real_path(trial.root()).context("the trial's folder is gone")?,
            folder: trial.folder().join("redirect"),
            variables: BTreeMap::new(),
            notes: Vec::new(),
        };
        // Node.js and Cargo search parent folders, so a merge that lay inside a checkout would use its files.
        ensure!(
            redirect.locate(&redirect.merge).is_none(),
            refusal("the temporary folder lies in a checkout")
                .hint("Set TMPDIR to a folder outside it.")
        );
        redirect.redirect_links()?;
        redirect.redirect_variables()?;
        redirect.redirect_python()?;
        redirect.check_command(command)?;
        Ok(redirect)
    }

    /// Returns a file that Python imported from a checkout, once the command has run. A command that sets its own `PYTHONPATH` drops our redirection, so this
    /// looks for a checkout's file among those that Python has compiled.
    pub fn imported_from_checkout(&self) -> Option<PathBuf> {
        let compiled = self.folder.join("compiled");
        files_under(&compiled).into_iter().find_map(|file| {
            let (module, _) = file.file_name()?.to_str()?.split_once('.')?;
            let source = Path::new("/").join(file.strip_prefix(&compiled).ok()?);
            let source = std::path::absolute(source.with_file_name(format!("{module}.py"))).ok()?;
            self.existing_counterpart(&source).map(|_| source)
        })
    }

    /// The checkout that holds `path`, and the rest of the path, once links are followed.
    fn locate(&self, path: &Path) -> Option<(&Path, PathBuf)> {
        if !path.is_absolute() {
            return None;
        }
        let path = real_path(path)?;
        self.checkouts
            .iter()
            .find_map(|root| Some((root.as_path(), path.strip_prefix(root).ok()?.into())))
    }

    /// The same place in the merge. Only a checkout's own work has one, and packages that are installed there do not.
    fn counterpart(&self, path: &Path) -> Option<PathBuf> {
        let (root, rest) = self.locate(path)?;
        let mut folders = rest
            .ancestors()
            .filter(|folder| !folder.as_os_str().is_empty());
        if folders.any(|folder| holds_packages(&root.join(folder))) {
            return None;
        }
        Some(self.merge.components().chain(rest.components()).collect())
    }

    fn existing_counterpart(&self, path: &Path) -> Option<PathBuf> {
        self.counterpart(path)
            .filter(|counterpart| counterpart.symlink_metadata().is_ok())
    }

    /// The links in a folder of programs or packages that lead into a checkout, by name and with their counterparts.
    fn links_back(&self, folder: &Path) -> Vec<(PathBuf, PathBuf)> {
        let mut links = Vec::new();
        for entry in presence_system::entries(folder) {
            let name = PathBuf::from(entry.file_name());
            if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                if let Some(counterpart) = self.counterpart(&entry.path()) {
                    links.push((name, counterpart));
                }
            } else if name.to_string_lossy().starts_with('@') {
                // npm keeps the packages of a scope one folder down.
                for (package, counterpart) in self.links_back(&entry.path()) {
                    links.push((name.join(package), counterpart));
                }
            }
        }
        links
    }

    fn redirect_links(&self) -> Result<()> {
        for link in files_under(&self.merge)
            .into_iter()
            .filter(|path| path.is_symlink())
        {
            if let Some(counterpart) = self
                .existing_counterpart(&link)
                .filter(|counterpart| *counterpart != link)
            {
                // Windows takes a link to a folder for a folder.
                fs::remove_file(&link).or_else(|_| fs::remove_dir(&link))?;
                symlink(&counterpart, &link)?;
            } else if let Some((name, _)) = self.links_back(&link).first()
                && !real_path(&link).is_some_and(|target| target.starts_with(&self.merge))
            {
                let link = link.strip_prefix(&self.merge)?;
                bail!(
                    refusal(&format!(
                        "{} is a link into a checkout",
                        link.join(name).display()
                    ))
                    .hint(format!(
                        "Have git ignore {}, and let the command install what it needs.",
                        link.display()
                    ))
                );
            }
        }
        Ok(())
    }

    fn redirect_variables(&mut self) -> Result<()> {
        for (name, value) in env::vars_os().filter(|(name, _)| name != "HOME") {
            let upper_case = name.to_string_lossy().to_uppercase();
            let redirected = if upper_case.ends_with("PATH") || upper_case.ends_with("LIB") {
                self.redirect_search_path(&upper_case, &value)?
            } else {
                self.with_counterparts(&value)
            };
            if redirected != value {
                // Windows may spell it `Path`, and we look it up as `PATH` later.
                let name = if upper_case == "PATH" {
                    upper_case.into()
                } else {
                    name
                };
                self.variables.insert(name, redirected);
            }
        }
        Ok(())
    }

    fn redirect_search_path(&mut self, name: &str, value: &OsStr) -> Result<OsString> {
        let mut entries = Vec::new();
        for (index, entry) in env::split_paths(value).enumerate() {
            if let Some(counterpart) = self.existing_counterpart(&entry) {
                entries.push(counterpart);
            } else if let Some(counterpart) = self.counterpart(&entry)
                && entry.is_dir()
            {
                // What was built in the checkout must not pass for the merge's.
                self.notes.push(format!(
                    "{name} names {}, which the merge lacks unless the command builds it.",
                    entry.display()
                ));
                entries.push(counterpart);
            } else {
                entries.extend(self.shadow(&entry, &format!("{name}-{index}"))?);
                entries.push(entry);
            }
        }
        Ok(env::join_paths(entries)?)
    }

    /// If `folder` has links into a checkout, makes a folder to search before it, with links to their counterparts.
    fn shadow(&self, folder: &Path, name: &str) -> Result<Option<PathBuf>> {
        let links = self.links_back(folder);
        if links.is_empty() {
            return Ok(None);
        }
        let shadow = self.folder.join(presence_system::short_hash(name));
        for (name, counterpart) in links {
            let link = shadow.join(name);
            fs::create_dir_all(link.parent().unwrap_or(&shadow))?;
            symlink(&counterpart, &link).with_context(|| {
                format!(
                    "{} has links into a checkout, which cannot be redirected",
                    folder.display()
                )
            })?;
        }
        Ok(Some(shadow))
    }

    /// Replaces each path in `text` by its counterpart, if the merge has that.
    fn with_counterparts(&self, text: &OsStr) -> OsString {
        if let Some(counterpart) = self.existing_counterpart(text.as_ref()) {
            return counterpart.into();
        }
        let Some(mut text) = text.to_str().map(str::to_owned) else {
            return text.into();
        };
        for root in self.checkouts.iter().filter_map(|root| root.to_str()) {
            let mut pieces = text.split(root);
            let mut result = pieces.next().unwrap_or_default().to_owned();
            for piece in pieces {
                let rest = piece.split(DELIMITERS).next().unwrap_or_default();
                let starts_here =
                    result.is_empty() || result.ends_with(DELIMITERS) || result.ends_with("-I");
                let is_whole_name = rest.is_empty() || rest.starts_with(is_separator);
                if starts_here
                    && is_whole_name
                    && self
                        .existing_counterpart(format!("{root}{rest}").as_ref())
                        .is_some()
                {
                    result += &self.merge.to_string_lossy();
                } else {
                    result += root;
                }
                result += piece;
            }
            text = result;
        }
        text.into()
    }

    fn redirect_python(&mut self) -> Result<()> {
        let startup = self.folder.join("python");
        fs::create_dir_all(&startup)?;
        fs::write(
            startup.join("sitecustomize.py"),
            include_str!("sitecustomize.py"),
        )?;
        let folders = [&self.merge].into_iter().chain(&self.checkouts);
        let folders: Vec<_> = folders
            .map(|folder| folder.as_os_str().as_encoded_bytes())
            .collect();
        fs::write(startup.join("folders"), folders.join(&0))?;

        let mut search_path = vec![startup];
        search_path.extend(self.search_path("PYTHONPATH"));
        self.variables
            .insert("PYTHONPATH".into(), env::join_paths(search_path)?);
        self.variables.insert(
            "PYTHONPYCACHEPREFIX".into(),
            self.folder.join("compiled").into(),
        );
        self.variables
            .insert("PYTHONDONTWRITEBYTECODE".into(), OsString::new());
        Ok(())
    }

    /// The entries of a variable, as the command gets it.
    fn search_path(&self, name: &str) -> Vec<PathBuf> {
        let value = self
            .variables
            .get(OsStr::new(name))
            .cloned()
            .or_else(|| env::var_os(name));
        value
            .iter()
            .filter(|value| !value.is_empty())
            .flat_map(env::split_paths)
            .collect()
    }

    /// An argument that points into a checkout is refused and not redirected. It may name an output file,
    /// and the temporary merge is deleted afterwards.
    fn check_command(&self, command: &[OsString]) -> Result<()> {
        if let Some(word) = command
            .iter()
            .find(|word| self.with_counterparts(word) != **word)
        {
            bail!(
                refusal(&format!("{word:?} names a path in a checkout")).hint(
                    "Give the path from the current folder, which then leads into the merge."
                )
            );
        }
        let Some(program) = command.first() else {
            return Ok(());
        };
        let found = self
            .search_path("PATH")
            .into_iter()
            .map(|folder| folder.join(program))
            .find(|path| path.is_file());
        if let Some(found) = found
            && self.counterpart(&found).is_some()
        {
            bail!(
                refusal(&format!("{} was built in a checkout", found.display()))
                    .hint("Let the command build it first, as in `sh -c 'make && make test'`.")
            );
        }
        Ok(())
    }
}

fn refusal(cause: &str) -> Error {
    Error::refused(format!(
        "the command was not run, since it could miss the merge: {cause}"
    ))
}

/// Whether `folder` has installed tools and libraries. The hidden folders in the user's home count too,
/// since a checkout may contain the home.
fn holds_packages(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    name == "node_modules"
        || folder.join("pyvenv.cfg").exists()
        || folder.join("conda-meta").exists()
        || (name.starts_with('.') && folder.parent() == env::home_dir().as_deref())
}

/// Lists the files and links under `folder`, at any depth, without following links.
fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in presence_system::entries(folder) {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files.extend(files_under(&entry.path()));
        } else {
            files.push(entry.path());
        }
    }
    files
}
