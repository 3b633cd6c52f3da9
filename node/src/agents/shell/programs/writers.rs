//! The programs that plainly write, move or remove the files that they are given.

use std::path::Path;
use std::slice::from_ref;

use presence_system::real_path;

use super::Call;
use crate::agents::shell::arguments::{Arguments, Value};
use crate::agents::shell::reader::{Reader, real_entry};
use crate::agents::shell::selection::{Reach, Selection};
use crate::agents::shell::step::Effect;

/// A program that rewrites each file among its operands. A folder among them is doubtful.
struct Rewriter {
    name: &'static str,
    with_value: &'static str,
    /// It writes only with one of these options. If there are none, it always does.
    needs: &'static str,
}

const REWRITERS: [Rewriter; 13] = [
    Rewriter {
        name: "black",
        with_value: "--config",
        needs: "",
    },
    Rewriter {
        name: "clang-format",
        with_value: "",
        needs: "-i",
    },
    Rewriter {
        name: "dos2unix",
        with_value: "",
        needs: "",
    },
    Rewriter {
        name: "ed",
        with_value: "-p",
        needs: "",
    },
    Rewriter {
        name: "eslint",
        with_value: "-c --config",
        needs: "--fix",
    },
    Rewriter {
        name: "gofmt",
        with_value: "-r",
        needs: "-w",
    },
    Rewriter {
        name: "prettier",
        with_value: "--config --ignore-path",
        needs: "-w --write",
    },
    Rewriter {
        name: "rustfmt",
        with_value: "--config-path",
        needs: "",
    },
    Rewriter {
        name: "shred",
        with_value: "-n -s",
        needs: "",
    },
    Rewriter {
        name: "sponge",
        with_value: "",
        needs: "",
    },
    Rewriter {
        name: "tee",
        with_value: "",
        needs: "",
    },
    Rewriter {
        name: "truncate",
        with_value: "-s --size -r --reference",
        needs: "",
    },
    Rewriter {
        name: "yq",
        with_value: "",
        needs: "-i --inplace",
    },
];

/// How a program puts files in another place.
#[derive(Clone, Copy, PartialEq)]
pub enum Transfer {
    Copy,
    /// Like a copy, but a symbolic link at the destination is replaced, and not written through.
    Link,
    Move,
    /// Like a copy, but a folder with a slash at its end stands for its contents.
    Sync,
}

impl Reader {
    pub(super) fn writing(&mut self, call: &Call) -> Option<Value> {
        let sorted = |with_value| Arguments::sort(call.words, with_value);
        match call.name {
            "rm" | "unlink" | "trash" => {
                let arguments = sorted("");
                self.remove(
                    &arguments.operands,
                    call.name == "trash" || arguments.has("-r -R --recursive"),
                );
            }
            "cp" | "install" | "ln" | "mv" => self.copy_like(call)?,
            "rsync" => self.rsync(call)?,
            "dd" => {
                let file = call
                    .words
                    .iter()
                    .find_map(|word| word.outline().strip_prefix("of="))?;
                self.write(&[Value::of(file)]);
            }
            "curl" => self.write(from_ref(
                sorted("-o --output -H -d -X -u -A -w").value("-o --output")?,
            )),
            "wget" => self.write(from_ref(
                sorted("-O --output-document").value("-O --output-document")?,
            )),
            "perl" | "ruby" => {
                let arguments = Arguments::sort_leading(call.words, "-e -E -i? -I -M -m -r -F?");
                let scripts = if arguments.has("-e -E") { 0 } else { 1 };
                self.replace(
                    arguments
                        .operands
                        .get(scripts..)
                        .filter(|_| arguments.has("-i"))?,
                );
            }
            "patch" => self.patch(call)?,
            "apply_patch" | "applypatch" => self.apply_patch(call),
            name => {
                let rewriter = REWRITERS.iter().find(|rewriter| rewriter.name == name)?;
                let arguments = sorted(rewriter.with_value);
                let is_asked = rewriter.needs.is_empty() || arguments.has(rewriter.needs);
                if !is_asked || arguments.has("--check --diff --dry-run") {
                    return None;
                }
                self.write(&arguments.operands);
            }
        }
        Some(self.may_change_files())
    }

    fn copy_like(&mut self, call: &Call) -> Option<()> {
        let arguments = Arguments::sort(
            call.words,
            "-t --target-directory -S --suffix -m --mode -o -g",
        );
        let transfer = match call.name {
            "mv" => Transfer::Move,
            "ln" if arguments.has("-f --force") => Transfer::Link,
            "ln" => return None,
            _ => Transfer::Copy,
        };
        let (destination, sources) = match arguments.value("-t --target-directory") {
            Some(folder) => (folder, &arguments.operands[..]),
            None => arguments.operands.split_last()?,
        };
        if transfer == Transfer::Move {
            self.remove(sources, true);
        }
        if call.name != "ln" && arguments.has("-n --no-clobber") {
            return None;
        }
        self.transfer(
            sources,
            destination,
            transfer,
            !arguments.has("-T --no-target-directory"),
        )
    }

    /// Filters make it doubtful.
    fn rsync(&mut self, call: &Call) -> Option<()> {
        let arguments = Arguments::sort(call.words, "-e --rsh");
        let doubtful =
            "-n --dry-run -f --filter --exclude --exclude-from --files-from --ignore-existing";
        let (destination, sources) = arguments
            .operands
            .split_last()
            .filter(|_| !arguments.has(doubtful))?;
        if arguments.has("--delete") && sources.iter().all(|source| source.outline().ends_with('/'))
        {
            self.remove(from_ref(destination), true);
        }
        self.transfer(sources, destination, Transfer::Sync, true)
    }

    /// Notes what is written at the destination. With `enters_folder`, an existing folder there gets the
    /// sources under their own names.
    pub(in crate::agents::shell) fn transfer(
        &mut self,
        sources: &[Value],
        destination: &Value,
        transfer: Transfer,
        enters_folder: bool,
    ) -> Option<()> {
        let destination = self.place(destination)?;
        for source in sources {
            let text = source.outline();
            let means_contents = text == "."
                || text.ends_with("/.")
                || (transfer == Transfer::Sync && text.ends_with('/'));
            let mut target = destination.path.clone();
            if enters_folder && !means_contents && target.is_dir() {
                let Some(name) = source.text().and_then(|text| Path::new(text).file_name()) else {
                    continue;
                };
                target.push(name);
            }
            let folder = self
                .place(source)
                .map(|source| source.path)
                .filter(|source| source.is_dir());
            let files = match (transfer, folder) {
                (Transfer::Link | Transfer::Move, _) => {
                    Selection::of(real_entry(&target)?, Reach::Itself)
                }
                (_, Some(folder)) => Selection::of(real_path(&target)?, Reach::CopyOf(folder)),
                (_, None) => Selection::of(real_path(&target)?, Reach::Itself),
            };
            self.push(Effect::Write(files), destination.is_relative);
        }
        Some(())
    }
}
