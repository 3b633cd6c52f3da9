/** The package with this system's program. npm installs only the optional dependency that fits. */
const PACKAGE = `@git-presence/${process.platform}-${process.arch}`;

/** @returns {string | undefined} The path of the real program, if its package is installed. */
function findProgram() {
  const file = process.platform === "win32" ? "presence.exe" : "presence";
  try {
    return require.resolve(`${PACKAGE}/bin/${file}`);
  } catch {
    return undefined;
  }
}

module.exports = { PACKAGE, findProgram };
