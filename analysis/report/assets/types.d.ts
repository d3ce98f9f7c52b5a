// The types of the scripts in this folder, for tsc. Times are nanoseconds, and a lane is given by its index.

// What Go writes: see the types of the same names in drawing.go, marks.go, meals.go and tables.go.

type Packed = string | null; // in base64

interface Span { from: number; to: number }
interface Place extends Span { lanes: number[]; note?: string }
interface Labelled extends Place { label: string; detail: string; status?: string; sides?: number[][] } // Go's window
interface Mark { t: number; lane: number; kind: string; detail?: string; key?: number; routine?: boolean; install?: boolean; cited?: boolean }

type OverlapSort = 'explained' | 'unexplained';
type BandList = OverlapSort | 'unserved' | 'outages' | 'suspicions' | 'mistakes' | 'activities' | 'readers';

interface Drawing extends Record<BandList, Packed> {
  end: number;
  converged: number;
  names: string[];
  keys: string[] | null;
  findings: Labelled[];
  faults: Labelled[];
  stopped: Labelled[];
  busy: Labelled[];
  cycle: Labelled[];
  marks: Mark[];
  starved: Place[] | null;
  excuses: string[] | null;
  excuseOf: Packed;
  permits: number;
  explainedHolders: Packed;
  unexplainedHolders: Packed;
  eating: string;
  hungry: string;
  thinking: string;
  activity: string;
  beyond: Record<string, number>;
  meals: {tick: number; exact: Packed; slices: number; outline: Packed} | null;
}

// What model.js unpacks it to.

interface Varints { more(): boolean; next(): number }
interface Band extends Span { lane: number; peer: number; key: number; excuse?: string; holders?: number[]; whole?: Band }
interface Stretch extends Span { times: Float64Array; keys: Uint16Array }

interface Lane extends Record<BandList, Band[]> {
  name: string;
  stretches: Stretch[];
  outline: Uint8Array;
  marks: Mark[];
  starved?: Place;
}

interface Run extends Omit<Drawing, BandList>, Record<BandList, Band[]> {
  lanes: Lane[];
  kinds: string[]; // of the marks
  routine: Set<string>; // the kinds that are drawn only close up
}

// What is shown of it.

interface View extends Span {
  left: number;
  right: number;
  width: number;
  height: number;
  order: number[];
  place: Place | null;
  sheetTop: number | null;
}

interface MarkRow { name: string; type: 'marks'; items: Mark[] }
interface OverlapRow { name: string; type: OverlapSort; items: Band[] }
interface LabelledRow { name: string; type: 'failure' | 'doubt' | 'fault' | 'stopped' | 'busy' | 'cycle'; items: Labelled[] }
type Row = MarkRow | OverlapRow | LabelledRow;

interface Box { left: number; right: number; y: number }
interface Point { x: number; y: number }
interface Thing { text: string; place?: Place }
type Look = (x: number, y: number, width: number, height: number) => void;

// Browsers have this option, which tsc's own types lack.
interface FocusOptions { focusVisible?: boolean }
