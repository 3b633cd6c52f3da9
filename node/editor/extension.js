// Starts `presence lsp`, which does all the work, and shows its counts in the status bar.

import { commands, StatusBarAlignment, window, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

/** @typedef {{ root: string, text: string | null }} Status */

/** @type {LanguageClient | undefined} */
let client;

/** @param {import("vscode").ExtensionContext} context */
export async function activate({ subscriptions }) {
  const program = workspace.getConfiguration("presence").get("path", "presence");
  const item = window.createStatusBarItem(StatusBarAlignment.Left);
  item.name = "Presence";
  item.tooltip = "Presence: watch the room";
  item.command = "presence.watch";
  /** The counts of each open folder whose room is up. @type {Map<string, string>} */
  const counts = new Map();

  /** @param {Status} status */
  const show = ({ root, text }) => {
    if (text === null) counts.delete(root);
    else counts.set(root, text);
    item.text = `$(organization) ${[...counts.values()].join(" | ")}`;
    if (counts.size > 0) item.show();
    else item.hide();
  };
  const watch = () => {
    const [cwd] = counts.keys();
    window.createTerminal({ name: "Presence", shellPath: program, shellArgs: ["watch"], cwd }).show();
  };

  client = new LanguageClient(
    "Presence",
    { command: program, args: ["lsp"] },
    { documentSelector: [{ scheme: "file" }], initializationOptions: { status: true } },
  );
  subscriptions.push(item, commands.registerCommand("presence.watch", watch));
  client.onNotification("presence/status", show);
  await client.start().catch(() => {
    window.showWarningMessage(`Cannot start ${program}. Install Presence, or set presence.path.`);
  });
}

export async function deactivate() {
  if (client?.isRunning()) await client.stop();
}
