// Written by `presence hooks install`, which replaces any changes.
// Reports OpenCode's sessions to Presence. OpenCode 1.x calls `server`, and 2.x calls `setup`.

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { delimiter } from "node:path";
import type { Plugin as V2 } from "@opencode/plugin";
import type { Hooks, PluginInput } from "@opencode-ai/plugin";

const PROGRAM: string = "presence";
const EXTRA_FOLDERS: string[] = [];
/** OpenCode waits for a plugin forever. The hook gives up by itself well before this. */
const DEADLINE_MS = 3000;
/** The inputs that name files, and a shell's command. No other input leaves OpenCode. */
const USED_INPUTS = ["filePath", "path", "patchText", "command", "workdir"];
/** Of a prompt, which the hook reads only after `presence up --titles`. */
const OPENING_LENGTH = 1000;
const PATH = [process.env.PATH, ...EXTRA_FOLDERS.map((folder) => folder.replace("$HOME", homedir()))].join(
  delimiter,
);

type Reply = { context?: string; deny?: string };
type Status = "needs_input" | "idle" | "end";
type Tool = { name: string; input: unknown };
type Lineage = { isResumed?: boolean; isFork?: boolean; forkedFrom?: string; parent?: string; role?: string };
type Identity = { session_id: string; agent_id?: string; agent_type?: string };

const STATUS_OF_EVENT: Record<string, Status | undefined> = {
  "permission.asked": "needs_input",
  "question.asked": "needs_input",
  "session.idle": "idle",
  "session.execution.succeeded": "idle",
  "session.execution.failed": "idle",
  "session.execution.interrupted": "idle",
  "session.archived": "end",
  "session.deleted": "end",
};

/** Never rejects: an error here would fail the agent's tool call. */
function callHook(payload: object): Promise<Reply> {
  return new Promise<string>((resolve) => {
    const options = { env: { ...process.env, PATH }, timeout: DEADLINE_MS, windowsHide: true };
    const child = execFile(PROGRAM, ["hook", "opencode"], options, (_error, stdout) => resolve(stdout));
    child.stdin?.on("error", () => {}).end(JSON.stringify(payload));
  })
    .then((stdout): Reply => JSON.parse(stdout) ?? {})
    .catch(() => ({}));
}

/** The sessions of one directory. */
class Sessions {
  private readonly known = new Map<string, Identity>();
  /** OpenCode does not wait for event handlers, so a late "idle" could overtake the next prompt. */
  private queue: Promise<Reply> = Promise.resolve({});

  constructor(
    private readonly directory: string,
    private readonly lookUp: (id: string) => Promise<Lineage>,
  ) {}

  /** Returns text for the model. OpenCode has no resume event, so a session starts at its first prompt. */
  async prompt(id: string, text: string | undefined): Promise<string> {
    const opening = await this.open(id);
    const reply = await this.send("prompt", id, { prompt: text?.slice(0, OPENING_LENGTH) });
    return [opening.context, reply.context].filter(Boolean).join("\n\n");
  }

  /** Returns the reason, if the edit or the command is refused. */
  async beforeTool(id: string, tool: Tool): Promise<string | undefined> {
    await this.open(id);
    return (await this.send("before_tool", id, toolFields(tool))).deny;
  }

  /** Returns text for the model. */
  async afterTool(id: string, tool: Tool): Promise<string | undefined> {
    return (await this.send("after_tool", id, toolFields(tool))).context;
  }

  /** A command that failed, was interrupted or timed out may still have written files. */
  async failedTool(id: string, tool: Tool): Promise<void> {
    await this.send("failed_tool", id, toolFields(tool));
  }

  async onEvent(type: string, data: unknown): Promise<void> {
    const status = STATUS_OF_EVENT[type];
    const { sessionID, info } = (data ?? {}) as { sessionID?: string; info?: { id?: string } };
    const id = sessionID ?? info?.id;
    if (status && id) await this.setStatus(id, status);
  }

  async endAll(): Promise<void> {
    await Promise.all([...this.known.keys()].map((id) => this.setStatus(id, "end")));
  }

  private setStatus(id: string, status: Status): Promise<Reply> {
    const sent = this.send(status, id);
    // A subagent has one turn, and its session is never closed.
    if (status === "end" || (status === "idle" && this.known.get(id)?.agent_id)) this.known.delete(id);
    return sent;
  }

  private async open(id: string): Promise<Reply> {
    if (this.known.has(id)) return {};
    const lineage = await this.lookUp(id).catch((): Lineage => ({}));
    const root = lineage.parent && (this.known.get(lineage.parent)?.session_id ?? lineage.parent);
    this.known.set(
      id,
      root ? { session_id: root, agent_id: id, agent_type: lineage.role } : { session_id: id },
    );
    const source = lineage.isResumed ? "resume" : lineage.isFork ? "fork" : "startup";
    return this.send("start", id, { source, forked_from: lineage.forkedFrom });
  }

  private send(name: string, id: string, fields: object = {}): Promise<Reply> {
    const identity = this.known.get(id);
    if (!identity) return Promise.resolve({});
    const payload = { hook_event_name: name, cwd: this.directory, ...identity, ...fields };
    this.queue = this.queue.then(() => callHook(payload));
    return this.queue;
  }
}

function toolFields({ name, input }: Tool): object {
  const used = Object.entries(input ?? {}).filter(([key]) => USED_INPUTS.includes(key));
  return { tool_name: name, tool_input: Object.fromEntries(used) };
}

const MCP_SERVER = { type: "local" as const, command: [PROGRAM, "mcp"], environment: { PATH } };

async function server({ client, directory }: PluginInput): Promise<Hooks> {
  const loaded = Date.now();
  const sessions = new Sessions(directory, async (id) => {
    const { data } = await client.session.get({ path: { id }, throwOnError: true });
    return {
      isResumed: data.time.created < loaded,
      parent: data.parentID,
      role: /\(@(\S+) subagent\)$/.exec(data.title)?.[1],
      isFork: /\(fork #\d+\)$/.test(data.title),
    };
  });
  return {
    config: async (config) => {
      config.mcp = { presence: MCP_SERVER, ...config.mcp };
    },
    event: ({ event }) => {
      // No hook follows a tool that failed.
      const part = event.type === "message.part.updated" ? event.properties.part : undefined;
      if (part?.type === "tool" && part.state.status === "error") {
        return sessions.failedTool(part.sessionID, { name: part.tool, input: part.state.input });
      }
      return sessions.onEvent(event.type, event.properties);
    },
    dispose: () => sessions.endAll(),
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = sessionID;
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const text = await sessions.prompt(sessionID, parts.find((part) => part.type === "text")?.text);
      // Parts are shown in the order of their ids.
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}p`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    "tool.execute.before": async ({ sessionID, tool }, { args }) => {
      const refusal = await sessions.beforeTool(sessionID, { name: tool, input: args });
      if (refusal) throw new Error(refusal);
    },
    "tool.execute.after": async ({ sessionID, tool, args }, result) => {
      const text = await sessions.afterTool(sessionID, { name: tool, input: args });
      if (!text || !result) return;
      // An MCP tool's result is a list of parts.
      if ("content" in result && Array.isArray(result.content)) result.content.push({ type: "text", text });
      else result.output += `\n\n${text}`;
    },
  };
}

async function setup(context: V2.Context): Promise<V2.Cleanup | undefined> {
  // Late 1.x releases call this too, with a context that has no hooks.
  if (!context.tool?.hook) return;
  const sessions = new Sessions(context.location.directory, async (sessionID) => {
    const info = await context.session.get({ sessionID });
    const forkedFrom = info.fork?.sessionID;
    return {
      isResumed: info.time.idle !== undefined,
      parent: info.parentID,
      role: info.agent,
      isFork: !!forkedFrom,
      forkedFrom,
    };
  });
  await context.mcp.transform((servers) => {
    if (!servers.get("presence")) servers.set("presence", MCP_SERVER);
  });
  await context.session.hook("prompt", async ({ sessionID, prompt }) => {
    const text = await sessions.prompt(sessionID, prompt.text);
    if (text) await context.session.synthetic({ sessionID, text, resume: false }).catch(() => {});
  });
  await context.tool.hook("execute.before", async ({ sessionID, tool, input }) => {
    const refusal = await sessions.beforeTool(sessionID, { name: tool, input });
    if (refusal) throw new Error(refusal);
  });
  await context.tool.hook("execute.after", async (call) => {
    const tool = { name: call.tool, input: call.input };
    if (call.status !== "completed") return sessions.failedTool(call.sessionID, tool);
    const text = await sessions.afterTool(call.sessionID, tool);
    if (!text) return;
    const { content = JSON.stringify(call.result.output) ?? "" } = call.result;
    const parts = typeof content === "string" ? [{ type: "text" as const, text: content }] : content;
    call.result = { ...call.result, content: [...parts, { type: "text", text }] };
  });

  const unloaded = new AbortController();
  const follow = async (): Promise<void> => {
    for await (const event of context.event.subscribe({ signal: unloaded.signal })) {
      void sessions.onEvent(event.type, event.data);
    }
  };
  follow().catch(() => {});
  return () => {
    unloaded.abort();
    return sessions.endAll();
  };
}

export default { id: "presence", server, setup };
