// Calls every tool of `presence mcp` through the official client, and prints one line for each.
// The room must hold a peer that works on src/lib.rs, and has asked a question.

import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const client = new Client({ name: "presence-test", version: "1" });
const env = /** @type {Record<string, string>} */ (process.env);
await client.connect(new StdioClientTransport({ command: "presence", args: ["mcp"], env }));
const uncalled = new Set((await client.listTools()).tools.map((tool) => tool.name));

/**
 * @param {string} name
 * @param {Record<string, unknown>} [input]
 * @returns {Promise<any>} The tool's JSON document.
 */
async function call(name, input = {}) {
  const { content, isError } = await client.callTool({ name, arguments: input });
  const [first] = content;
  assert(!isError && first?.type === "text", JSON.stringify(content));
  uncalled.delete(name);
  console.log(name, first.text);
  return JSON.parse(first.text);
}

assert.equal((await call("list")).sessions[0].task, "A peer's work");
assert.equal((await call("announce", { task: "Mine", state: "active", files: ["src/lib.rs"] })).task, "Mine");
assert.equal((await call("overlap")).overlaps[0].path, "src/lib.rs");
assert.equal((await call("branches")).compared.trunk, "origin/main");
assert.equal((await call("diff", { with: "origin/main" })).patch, "");
const [question] = (await call("inbox", { wait_secs: 1 })).entries;
assert.equal((await call("post", { kind: "answer", text: "Yes", re: question.id })).to, question.from);
assert.equal((await call("board", { id: question.id })).entries_total, 2);
assert.deepEqual((await call("release")).released, []);
assert.equal((await call("plan", { action: "add", text: "A task" })).standing, "ready");
assert.deepEqual([...uncalled], []);
await client.close();
