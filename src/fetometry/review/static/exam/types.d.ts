// What the server sends, and what the page keeps. Shapes and panes are in square pixels.

export type Point = [number, number];
export type Segment = { x1: number; y1: number; x2: number; y2: number };
export type Ellipse = { cx: number; cy: number; a: number; b: number; angle_deg: number };
export type Shape = Segment | Ellipse;
export type Size = { width: number; height: number };
export type Box = { left: number; top: number; right: number; bottom: number };

/** The image's corner lies at `origin` in the viewer, and a pixel is `zoom` wide. */
export type Viewport = { zoom: number; origin: Point };

export type Drawable = {
  name: string;
  title: string;
  label: string;
  is_line: boolean;
  plane: string | null;
};

export type Vocabulary = {
  planes: string[];
  drawables: Drawable[];
  quantities: { name: string; title: string; hint: string; is_maternal: boolean }[];
  fetuses: string[];
  charts: string[];
  chart: string;
};

export type Row = {
  id: string;
  name: string;
  detail: string;
  concern: string;
  left: string;
  is_done: boolean;
};

export type ExamList = {
  run: string;
  exams: Row[];
  first: number;
  found: number;
  open: { id: string; place: number } | null;
  count: number;
  exams_left: number;
  files: number;
  total: number;
  is_done: boolean;
  failure: string | null;
};

export type Value = {
  name: string;
  text: string;
  operators: string;
  is_main: boolean;
  is_drawn_length: boolean;
};

export type FindingId = { file: number; finding: number };
export type Place = FindingId & { frame: number; pane: number };

export type Finding = Place & {
  revision: number;
  name: string;
  has_image: boolean;
  plane: string | null;
  subplane: string | null;
  status: string;
  review: string | null;
  confidence: number | null;
  scale_source: string | null;
  fetus: string | null;
  chosen: boolean;
  counts_for: string | null;
  shapes: Record<string, Shape>;
  calipers: { label: string; shape: Shape }[];
  can_take: boolean;
  values: Value[];
  is_measured: boolean;
  summary: string;
  is_used: boolean;
  is_unconfirmed: boolean;
  is_waiting: boolean;
  number: number | null;
  notes: string[];
};

export type Line = {
  name: string;
  value: string;
  centile: string;
  z_score: string;
  basis: string;
  mark: string;
  is_flagged: boolean;
};

export type Fetus = {
  fetus: string | null;
  headlines: { label: string; value: string; detail: string }[];
  lines: Line[];
  flags: string[];
  possible_flags: string[];
  conflicts: string[];
  notes: string[];
};

export type Exam = {
  id: string;
  name: string;
  detail: string;
  stamp: string;
  findings: Finding[];
  part: string;
  other_parts: { part: string; id: string; name: string }[];
  free_part: string | null;
  patient: { name: string; patient_id: string };
  left: { text: string; is_done: boolean; is_closed: boolean; advice: string };
  fetuses: Fetus[];
  discordance: string | null;
  chart: { title: string; svg: string } | null;
  dates: { dated_by: string; when: string; scan_date: string };
  typed: { quantity: string; fetus: string | null; text: string }[];
  header_date: string;
  lmp_in_force: string;
  problem: string | null;
};

export type Edit = { kind: string } & Record<string, unknown>;
export type Question = { text: string; answers: Record<string, Record<string, unknown>> };
export type EditReply = { question: Question } | { exam: Exam; step: number | null };
export type Preview = { values: Value[]; problem: string };

/** A frame's picture, with its size and its panes. */
export type Screen = Size & {
  url: string;
  frames: number;
  aspect: number;
  panes: (Box & { can_be_scaled: boolean })[];
};

/** A shape that is not saved. One that the keyboard offered still has ends to be placed. */
export type Draft = { name: string; shape: Shape; unplacedEnds: number[] };
export type Handle = { name: string; index: number };

/** What one press of Undo takes back. */
export type Undoable = { examIds: string[]; place: Place; steps: number[]; series?: string };
export type FormName = "dates" | "typing" | "patient";

export type State = {
  list: ExamList | null;
  search: string;
  onlyLeft: boolean;
  chart: string;
  /** The open exam, exactly as the server last gave it. */
  exam: Exam | null;
  /** What the viewer shows. A damaged frame has no screen. */
  place: Place | null;
  screen: Screen | null;
  frames: number;
  /** Counts changes of place. An action that was meant for an earlier one is dropped. */
  visit: number;
  arrivedAt: number;
  isMoving: boolean;
  waiting: number;
  /** After a failure, until the server has said again what is saved. */
  isUnsure: boolean;
  /** Why the server cannot be reached, while it cannot. */
  outage: string;
  /** The plane that was asked for here, even if the model found none. */
  chosenPlane: string | null;
  /** The name of what the next drag draws. */
  tool: string | null;
  draft: Draft | null;
  preview: Preview | null;
  /** Shapes that were sent, and whose answer has not come. */
  saving: Draft[];
  picked: Handle | null;
  undoable: Undoable[];
  showsOthers: boolean;
  status: string;
  /** Until the next step. */
  message: string;
  /** For a moment: why a key did nothing. */
  hint: string;
  /** Until it is dismissed. */
  warning: string;
  /** Why what stands in a form was refused. */
  refusals: Partial<Record<FormName, string>>;
};
