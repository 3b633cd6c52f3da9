// What the server sends: the types of src/scene, as JSON.

export type Tone = "faint" | "plain" | "good" | "fresh" | "warning" | "danger";

export interface Phrase {
  text: string;
  tone: Tone;
}

export interface Showing {
  scenes: [Scene];
  trouble: string | null;
}

export interface Scene {
  remote: string;
  checkout: string;
  tally: Phrase[];
  carriers: Phrase[];
  warnings: string[];
  overlaps: Advice[];
  collisions: Advice[];
  more_collisions: number;
  groups: Group[];
  notes: string[];
  plan: Plan | null;
  journal: Entry[];
  journal_note: string | null;
}

export interface Advice {
  key: string;
  overlap: Phrase;
  steps: string[];
}

export interface Group {
  machine: string;
  labels: Phrase[];
  rows: Row[];
}

export interface Row {
  key: string;
  name: string;
  address: string;
  local: boolean;
  subagent: boolean;
  what: string;
  activity: Phrase;
  task: Phrase;
  branch: string;
  age: string;
  place: string;
  urgent: boolean;
  overlaps: Phrase[];
  files: Phrase[];
  more_files: number;
  facts: [string, string][];
  words: string;
}

export interface Entry {
  id: string;
  for_me: boolean;
  kind: Phrase;
  parties: string;
  text: string;
  facts: string;
  age: string;
  open: boolean;
}

export interface Plan {
  tally: string;
  tasks: { id: string; standing: Phrase; text: string; detail: string; files: string }[];
  note: string | null;
}
