// Replaces the launcher with a link to the real program, so that no command waits for Node to start.
const fs = require("node:fs");
const path = require("node:path");
const { findProgram } = require("./program.js");

const program = findProgram();
// On Windows, and under other package managers, the command is a script that hands the launcher to Node.
const isStartedDirectly =
  process.platform !== "win32" && process.env.npm_config_user_agent?.startsWith("npm/");

if (program && isStartedDirectly) {
  const launcher = path.join(__dirname, "bin", "presence");
  const link = `${launcher}.${process.pid}`;
  try {
    fs.symlinkSync(path.relative(path.dirname(launcher), program), link);
    fs.renameSync(link, launcher);
  } catch {
    // Not every file system has links, and the launcher works without one.
  }
}
