//! What each program and each builtin of the shell does with its arguments.

mod builtins;
mod cmdlets;
mod find;
mod patches;
mod readers;
mod wrappers;
mod writers;

pub use self::patches::diffed_files;
pub use self::writers::Transfer;
use super::Shell;
use super::arguments::Value;
use super::reader::Reader;

/// One command, ready to run.
pub struct Call<'a> {
    /// Without its folder.
    pub name: &'a str,
    pub words: &'a [Value],
    pub input: &'a Value,
}

impl Reader {
    /// The first word names the program. Each family of programs returns `None` for one that is not its own.
    pub fn run(&mut self, words: &[Value], input: &Value) -> Value {
        let Some((program, words)) = words.split_first() else {
            return Value::nothing();
        };
        let Some(program) = program.text() else {
            return self.may_change_files();
        };
        // A program of the project's own may do anything, whatever it is called.
        if program.starts_with("./") {
            return self.may_change_files();
        }
        let name = program
            .rsplit(['/', '\\'])
            .next()
            .unwrap_or(program)
            .trim_end_matches(".exe");
        let call = Call { name, words, input };
        if self.scope.shell == Shell::PowerShell
            && let Some(output) = self.cmdlet(&call)
        {
            return output;
        }
        let families = [
            Self::builtin,
            Self::wrapper,
            Self::git,
            Self::find,
            Self::reading,
            Self::writing,
        ];
        families
            .iter()
            .find_map(|family| family(self, &call))
            .unwrap_or_else(|| self.may_change_files())
    }
}
