// What the server sends: the types of src/scene, as JSON.

export type Tone = "faint" | "plain" | "good" | "fresh" | "warning" | "danger";

export interface Phrase {
  text: string;
  tone: Tone;
}

/** Whatever the filter applies to. */
export interface Item {
  urgent: boolean;
  words: string;
}

export interface Showing {
  scenes: [Scene];
  trouble: string | null;
}

export interface Scene {
  remote: string;
  checkout: string;
  tally: Phrase[];
  headlines: string[];
  carriers: Phrase[];
  warnings: string[];
  collisions: OtherSide[];
  more_collisions: number;
  groups: Group[];
  notes: string[];
  plan: Plan | null;
  journal: Entry[];
  journal_note: string | null;
}

export interface OtherSide extends Item {
  key: string;
  with: Phrase;
  about: string;
  standing: string;
  ours: string;
  files: { path: string; level: Phrase; place: string; breaks: string[] }[];
  more_files: number;
  files_in_brief: string;
  steps: string[];
}

export interface Group {
  machine: string;
  labels: Phrase[];
  rows: Row[];
}

export interface Row extends Item {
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
  waits_for_me: boolean;
  overlaps: Phrase[];
  files: Phrase[];
  more_files: number;
  facts: [string, string][];
}

export interface Entry extends Item {
  id: string;
  for_me: boolean;
  kind: Phrase;
  parties: string;
  replies_to: string | null;
  text: string;
  facts: string;
  age: string;
  open: boolean;
}

export interface Plan {
  tally: string;
  tasks: Task[];
  note: string | null;
}

export interface Task extends Item {
  id: string;
  standing: Phrase;
  text: string;
  detail: string;
  files: string;
}

export interface Landing {
  tally: string;
  waves: { title: string; remark: string; pieces: Piece[] }[];
  notes: string[];
}

export interface Piece extends Item {
  number: number;
  name: string;
  about: string;
  flag: Phrase | null;
  in_brief: string;
  conflicts: number[];
  breaks: number[];
  facts: [string, string][];
}
