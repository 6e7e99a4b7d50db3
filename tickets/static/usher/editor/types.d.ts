// What the page's plain scripts define, and the shapes of what tickets/editor/ sends.

declare const Blockly: typeof import("blockly/core");
declare const ace: typeof import("ace-builds");
declare const WorkspaceSearch: typeof import("@blockly/plugin-workspace-search").WorkspaceSearch;

type Block = import("blockly/core").BlockSvg;
type Workspace = import("blockly/core").WorkspaceSvg;
// biome-ignore lint/suspicious/noExplicitAny: a ticket type decides what is in a context.
type Json = Record<string, any>;

interface PageData {
  queue: string;
  root: { type: string; fields: Record<string, string> };
  definitions: Json[];
  help: Record<string, string>;
  media: string;
  token: string;
  tokenHeader: string;
  tokenUrl: string;
}

interface EditData extends PageData {
  toolbox: import("blockly/core").utils.toolbox.ToolboxInfo;
  vocabulary: Vocabulary;
  draft: Opened;
  form: TrialForm;
  name: string;
  user: string;
  mayDraft: boolean;
  mayPublish: boolean;
  maySeeTickets: boolean;
  loginUrl: string;
}

interface ViewData extends PageData {
  workspace: string;
  checked: Checked;
  pathUrl: string | null;
  mayPin: boolean;
}

interface CompareData extends PageData {
  old: { name: string; workspace: string };
  new: { name: string; workspace: string };
  difference: { python: Preview["sections"][number]["lines"]; blocks: BlockChange[] };
}

/** A `Change` of codegen/changes.py. */
interface BlockChange {
  kind: "added" | "removed" | "changed" | "moved" | "disabled" | "enabled";
  words: string;
  old: string | null;
  new: string | null;
  old_statement: string | null;
  new_statement: string | null;
  inner: boolean;
  place: { parent: string | null; after: string | null } | null;
}

interface Opened {
  workspace: string;
  revision: number;
  base: number | null;
  changed: boolean;
  active: number | null;
}

/** As in tickets/publishing/drafts.py. `source` is a version's number, or a revision's id. */
type Replacement =
  | { kind: "discard" }
  | { kind: "import"; workspace: string }
  | { kind: "version" | "restore"; source: number };

/** The draft as someone else has left it, and a sentence that says who. */
interface Theirs {
  draft: Opened;
  news: string;
}

interface Diagnostic {
  severity: "error" | "warning";
  message: string;
  suggestion: string;
  block_id: string;
  block_label: string;
  /** In Python that someone wrote, from 1. Otherwise 0. */
  line: number;
  column: number;
}

/** As in tickets/publishing/unapplied.py. */
interface Unapplied {
  text: string;
  begun_from: string;
}

/** A member is as in codegen/convert/vocabulary.py. */
interface Vocabulary {
  members: {
    name: string;
    signature: string;
    help: string;
    awaited: boolean;
    parameters: { name: string; picks: string | null; options: string[] }[] | null;
    one_of: string | null;
  }[];
  names: Record<string, string[]>;
}

interface Checked {
  python: string | null;
  spans: { block: string; first: number; last: number; statement: boolean }[];
  diagnostics: Diagnostic[];
}

interface Field {
  name: string;
  type: "text" | "number" | "boolean" | "datetime" | "money" | "list" | "json";
  help?: string;
  values?: string[];
  optional?: boolean;
}

/** An event's payload, or an outside call's result. */
interface Shape {
  name: string;
  fields: Field[];
  sample: Json;
}

interface Inputs {
  context: Json;
  settings: Record<string, number>;
  now: string;
  seed: number;
}

interface Script {
  answers: Record<string, Json[]>;
  replies: Record<string, Json[]>;
}

/** An answer that a trial can give to an action or a call. */
interface Offer {
  label: string;
  answer: Json;
}

interface TrialForm {
  fields: Field[];
  actions: { name: string; offers: Offer[]; outcome: string; moves: boolean }[];
  operations: (Shape & { offers: Offer[] })[];
  /** The outcomes with which a child can end. */
  childEnds: string[];
  events: Shape[];
  inputs: Inputs;
}

/** The statement blocks that a pass entered, the one at which it ended, and how. */
interface Path {
  path: string[];
  last?: string;
  ending?: string;
  /** How often it entered each. */
  counts?: Record<string, number>;
}

/** For each field that has listed values, those that it can still have. */
type Possible = Record<string, (string | null)[]>;

interface Scenario {
  name: string;
  ending: string;
  summary: string;
  steps: { action: string; result: string }[];
  story: {
    kind: string;
    words: string;
    question: string;
    answer: string;
    supposition: Json | null;
  }[];
  does: Json[];
  /** Which of the story's suppositions make no difference. */
  idle: number[];
  path: Record<string, number>;
  last: string;
  target: string | null;
  possible: Possible;
  /** The name without the ending. */
  label: string;
  /** The story in words. */
  lines: string[];
}

interface Exploration {
  scenarios: Scenario[];
  cuts: string[];
  calls: Record<"block" | "operation" | "limits" | "on_error" | "on_failure", string>[];
  endings: { summary: string; scenarios: number[]; possible: Possible }[];
  possible: Record<string, Possible>;
  /** A chapter that has a title is folded. */
  outline: { title: string; groups: { scenarios: number[] }[] }[];
}

interface Finding {
  check: string;
  about: string;
  message: string;
  shown_by: { status: string; words: string; scenario: Scenario | null }[];
  acknowledged: string;
}

interface Told extends Path {
  summary: string;
  lines: string[];
  caution?: string;
  effects?: string[];
  /** Which of the lines tell of a kept answer. */
  kept?: number[];
}

/** A pass of Try it. */
interface Trialled extends Told {
  gist: string;
  inputs: Inputs;
  carried: Carried | null;
}

/** What a pass leaves for the next. The page sends it back. */
interface Carried {
  kept: Json;
}

interface ToldRequest {
  title: string;
  state: string;
  submitted: string;
  /** Empty while it is open. */
  closed: string;
  /** What to know of the draft, if that has moved on. */
  caution: string;
  url: string;
}

interface ReviewData extends PageData {
  request: ToldRequest;
  mayPublish: boolean;
}

/** What publishing one or more workspaces would do. */
interface Proposal extends Omit<Preview, "active"> {
  parts: { queue: string; workspace: string; active: number | null; revision: number }[];
  needsAnother: boolean;
  /** The queues whose parts compile, and change something. */
  replayable: string[];
  /** The authors of each other queue's draft. */
  choices?: Record<string, string[]>;
}

interface Preview {
  active: number | null;
  blocked: boolean;
  sections: { title: string; code: boolean; lines: { text: string; tone: string }[] }[];
}

interface Version {
  kind: "publish";
  number: number;
  credit: string;
  note: string;
  at: string;
  active: boolean;
  /** The versions of other statuses that were published with it, in words. */
  together: string;
  withdrawable: boolean;
  url: string;
  exportUrl: string;
}

/** A rollback to the version of this number, or a withdrawal of it. */
interface Reversal extends Pick<Version, "number" | "credit" | "note" | "at"> {
  kind: "activate" | "withdraw";
}

/** One tab of the side bar. */
interface Panel {
  title: string;
  element: HTMLElement;
  /** Called each time that its tab is chosen. */
  shown?: () => void;
}
