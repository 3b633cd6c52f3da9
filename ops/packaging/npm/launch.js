// Runs the real program with our arguments and streams, and ends as it does.
const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { PACKAGE, findProgram } = require("./program.js");

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(1);
}

/** @returns {never} */
function failForMissingPackage() {
  /** @type {{ name: string, optionalDependencies?: Record<string, string> }} */
  const manifest = require("./package.json");
  if (manifest.optionalDependencies?.[PACKAGE]) {
    fail(`${PACKAGE} is missing.\nInstall git-presence again on this machine, with --include=optional.`);
  }
  fail(`git-presence has no program for ${process.platform} on ${process.arch}.\nBuild it with cargo.`);
}

const program = findProgram() ?? failForMissingPackage();
const words = process.argv.slice(2);

// Node 22.15 and later can become the program, except on Windows.
if (process.platform !== "win32") {
  process.execve?.(program, [program, ...words], process.env);
}

const child = spawn(program, words, { stdio: "inherit" });
// The terminal sends Ctrl-C to the program as well, which decides what it means.
process.on("SIGINT", () => {});
process.on("SIGTERM", () => child.kill("SIGTERM"));
child.on("error", (error) => fail(`cannot start ${program}: ${error.message}`));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
