// One respondent: each reason, with the answers that it names marked in the pictures.

const people = data.people.rows;
const personByKey = keyed(people, (person) => person.id, (person) => `row ${person.row}`);
const personByRow = new Map(people.map((person) => [person.row, person]));
const positionLabel = data.ordered ? `Position in the ${terms.form}` : "Column (the order shown is unknown)";
const MARKS = ["#e69f00", "#56b4e9", "#009e73", "#cc79a7"];
const FAILED = 1;
const letter = (r) => String.fromCharCode(65 + r);

const personLink = (person) => link({ respondent: person.key }, clipped(person.id, 120) || "(blank)");
const partnerOf = (person) => personByRow.get(person.partner);
const pairLink = (person, other, text) => link({ respondent: person.key, with: other.key }, text);
const reasonsOf = (person) => (person.reasons ?? []).map(([, text, marks, mask]) => ({ text, marks, mask })).filter(({ text }) => text);
const badge = () => html("span", { class: "badge" }, sentence(terms.suspect));

function unpack(text, width = 1) {
  if (text == null) return null;
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return width === 1 ? bytes : Array.from({ length: bytes.length / 2 }, (_, k) => bytes[2 * k] + 256 * bytes[2 * k + 1]);
}

const isDiscounted = (byte) => byte / 255 < data.discounted;
const countDiscounted = (person) => unpack(person.answers.weight)?.filter(isDiscounted).length ?? 0;

// Why a respondent who is not suspect has answers that count less.
function whyLessened(person) {
  const n = person.suspect ? 0 : countDiscounted(person);
  if (!n) return "";
  const lessened = `${counted(n, "answer")} less than half weight`;
  return data.robust === "mixture"
    ? `the screen does not flag, but the mixture finds a lapse ${percent(person.aberrant)} likely, so the score gives ${lessened}`
    : `${data.robust} gives ${lessened}, as it does to any unlikely answer`;
}

function answersOf(person) {
  const { answers } = person, masks = reasonsOf(person).map(({ mask }) => unpack(mask));
  const [expected, weight] = [answers.expected, answers.weight].map((text) => unpack(text));
  const [items, places, tenths] = [answers.item, answers.place, answers.tenths].map((text) => unpack(text, 2));
  return Array.from(unpack(answers.ticked), (ticked, k) => {
    const index = items ? items[k] : k, item = data.people.items[index];
    return {
      index, item, ticked,
      option: item.options[ticked],
      position: (places ? places[k] : k) + 1,
      level: item.right ? item.right[ticked] : ticked / (item.options.length - 1),
      expected: expected[k] / 255,
      weight: weight ? weight[k] / 255 : 1,
      discounted: !!weight && isDiscounted(weight[k]),
      seconds: tenths?.[k] ? tenths[k] / 10 : null,
      namedBy: [...masks.keys()].filter((r) => masks[r] && masks[r][k >> 3] & (128 >> (k & 7))),
    };
  });
}

const isRightOrWrong = (item) => item.right || (data.isExam && item.options.length === 2);
const keyOf = (item) => item.options.filter((_, k) => item.right[k]).join(" or ");

function answerText({ item, option, level }) {
  if (!isRightOrWrong(item)) return option;
  return item.right ? `${option} (${level ? "right" : "wrong"})` : level ? "right" : "wrong";
}

function expectation({ item, expected }) {
  if (isRightOrWrong(item)) return `${percent(expected)} right`;
  const top = item.options.length - 1, at = expected * top, codes = item.options.map(Number);
  if (!codes.every(Number.isFinite)) return `near ${item.options[Math.round(at)]}`;
  const below = Math.min(Math.floor(at), top - 1);
  return fixed(codes[below] + (at - below) * (codes[below + 1] - codes[below]), top > 1 ? 1 : 2);
}

// The stretches of neighbouring positions, as [first, last, how many answers].
function stretches(answers) {
  const found = [];
  for (const { position } of answers) {
    if (found.at(-1)?.[1] === position - 1) found.at(-1).splice(1, 2, position, found.at(-1)[2] + 1);
    else found.push([position, position, 1]);
  }
  return found;
}

// A lettered lane above the answers that each reason names, and a band behind those of the first.
function reasonMarks(person, answers) {
  const drawn = reasonsOf(person).map((reason, r) => ({ ...reason, r, colour: MARKS[r % MARKS.length] })).filter(({ mask }) => mask);
  const bands = (toX, top, bottom) => drawn.map(({ r, colour }, lane) => {
    const y = top - 11 * (drawn.length - lane), spans = stretches(answers.filter((a) => a.namedBy.includes(r)));
    return svg("g", { class: "named", "data-answers": spans.reduce((n, span) => n + span[2], 0) },
      svg("text", { x: toX(0.2) - 6, y: y + 8, "text-anchor": "end", "font-size": 10 }, letter(r)),
      spans.flatMap(([first, last]) => [
        lane === 0 && fill(box(toX(first - 0.5), top, toX(last + 0.5), bottom, colour), { opacity: 0.2 }, []),
        box(toX(first - 0.5), y, toX(last + 0.5), y + 8, colour)]));
  });
  return { bands, top: 8 + 11 * drawn.length, keys: drawn.map(({ r, marks, colour }) => [`${letter(r)}: ${marks}`, box(2, 1, 26, 11, colour)]) };
}

// Each check that has a place lies between two answers.
function checksOf(person, answers) {
  const [outcomes, places] = person.checks ?? [[], []];
  return outcomes.map((outcome, k) => ({
    name: data.people.checks[k], outcome,
    at: places[k] < 0 ? null : (answers[places[k] - 1]?.position ?? 0) + 0.5,
  }));
}

function drawAnswers(host, timeHost, person, answers) {
  const levels = data.people.levels.map((name) => clipped(name, host.clientWidth < 500 ? 8 : 18));
  const every = Math.ceil(levels.length / 11), left = marginFor([...levels, timeHost ? "×100" : ""]);
  const x = { range: [0.2, answers.at(-1).position + 0.8], label: positionLabel, leastStep: 1 };
  const r = Math.min(Math.max((host.clientWidth - left) / answers.length / 2.4, 1.6), 4);
  // Only a suspect's answers are crossed out. Anyone else's are at most hollow.
  const lessened = (...at) => (person.suspect ? cross(...at, r + 0.5) : ring(...at, r));
  const mark = (answer, ...at) => (answer.discounted ? lessened(...at) : dot(...at, r));
  const { bands, top, keys } = reasonMarks(person, answers);
  const failed = checksOf(person, answers).filter(({ outcome, at }) => outcome === FAILED && at != null);
  const checkMark = (at, from, to) => segment(at, from, at, to, "#000", 2, "4 2");
  chart(host, {
    height: 232 + top, top, left, x,
    y: {
      range: [-0.07, 1.07], label: "Answer",
      ticks: levels.map((_, k) => k / (levels.length - 1)), format: (_, k) => (k % every ? "" : levels[k]),
    },
    keys: [
      ...keys, ...(failed.length ? [["failed check", checkMark(14, 0, 12)]] : []), ["answer", dot(14, 6)],
      ...(answers.some((a) => a.discounted) ? [person.suspect ? ["discounted in the score", cross(14, 6)] : ["counts less", ring(14, 6)]] : []),
      ["expected", segment(9, 6, 19, 6, GREY, 2)],
    ],
    marks: (toX, toY) => [
      bands(toX, top, toY(-0.07)),
      failed.map(({ name, at }) => titled(fill(checkMark(toX(at), top, toY(-0.07)), { class: "check" }, []), `${name}: failed`)),
      answers.map((a) => titled(svg("g", { class: "answer" },
        segment(toX(a.position), toY(a.expected), toX(a.position), toY(a.level), PALE),
        segment(toX(a.position) - r, toY(a.expected), toX(a.position) + r, toY(a.expected), GREY, 2),
        mark(a, toX(a.position), toY(a.level)),
      ), `${a.item.name}: answered ${answerText(a)}, expected ${expectation(a)}, weight ${fixed(a.weight)}`)),
    ],
  });
  if (!timeHost) return;
  const timed = answers.filter((a) => a.seconds && a.item.usual), ratio = (a) => Math.log10(a.seconds / a.item.usual);
  const range = extent([-0.7, 0.7, ...timed.map(ratio)], 0.15), ratios = range[1] - range[0] > 2.5 ? [10, 100] : [2, 5, 10, 100];
  const ticks = [0, ...ratios.flatMap((k) => [Math.log10(k), -Math.log10(k)])].filter((tick) => tick >= range[0] && tick <= range[1]);
  chart(timeHost, {
    height: 180 + top, top, left, x,
    y: { range, label: "Time taken", ticks, format: (tick) => (tick ? `${tick < 0 ? "÷" : "×"}${Math.round(10 ** Math.abs(tick))}` : "usual") },
    marks: (toX, toY) => [
      bands(toX, top, toY(range[0])), segment(toX(x.range[0]), toY(0), toX(x.range[1]), toY(0), GREY),
      timed.map((a) => titled(mark(a, toX(a.position), toY(ratio(a))), `${a.item.name}: ${a.seconds} s, usually ${fixed(a.item.usual, 1)} s`)),
    ],
  });
}

const scoreText = ([theta, lower, upper, status]) => [
  html("b", {}, theta == null ? "blank" : fixed(theta)), " ",
  lower != null && html("span", { class: "interval" }, `(${fixed(lower)} to ${fixed(upper)})`),
  status && html("span", { class: "note" }, ` ${status}`),
];

function scoreTable(person) {
  const range = extent([...person.classical, ...person.robust].flatMap((score) => score.slice(0, 3)), 0.2);
  const [low, high] = [Math.max(Math.min(range[0], -2), -8), Math.min(Math.max(range[1], 2), 8)];
  const x = (value) => 5 + (190 * (Math.min(Math.max(value, low), high) - low)) / (high - low);
  const bar = ([theta, lower, upper], y, colour, mark) =>
    (theta == null ? [] : [segment(x(lower ?? low), y, x(upper ?? high), y, colour, 1.5), mark(x(theta), y)]);
  const kinds = { ...(person.asked && { asked: `Yours (${data.asked})` }), classical: `Classical (${data.classical})`, robust: `Robust (${data.robust})` };
  const rows = data.scales.map((scale, t) => [scale, ...Object.keys(kinds).map((kind) => scoreText(person[kind][t])),
    svg("svg", { width: 200, height: 24, class: "optional", "aria-hidden": true }, segment(x(0), 0, x(0), 24, PALE),
      bar(person.classical[t], 7, GREY, ring), bar(person.robust[t], 17, BLUE, (...at) => dot(...at, 3.5)))]);
  return table(["Scale", ...Object.values(kinds), html("span", { class: "optional" }, "○ classical  ● robust")], rows, 5);
}

const itemCell = (a) => [`${a.position}. `, itemLink(a.index, a.item.name), a.item.reversed && " (reversed)"];

function answerTable(answers) {
  const columns = [
    ["Item", itemCell], ["Answer", answerText],
    answers.some((a) => a.item.right) && ["Key", (a) => a.item.right && keyOf(a.item)],
    ["Expected", expectation], ["Weight", (a) => fixed(a.weight)],
    ...(answers.some((a) => a.seconds) ? [[data.timedBy === "page" ? "Page’s seconds per answer" : "Seconds", (a) => fixed(a.seconds, 1)], ["Usual", (a) => fixed(a.item.usual, 1)]] : []),
    answers.some((a) => a.namedBy.length) && ["Reason", (a) => a.namedBy.map(letter).join(", ")],
  ].filter(Boolean);
  const rows = answers.map((a) => columns.map(([, cell]) => cell(a)));
  return table(columns.map(([heading]) => heading), rows, 2, (i) => (answers[i].namedBy.length ? "marked" : ""));
}

function statisticTable({ statistics }) {
  const shown = (name, value) => {
    if (typeof value !== "number") return value ?? "–";
    return name.endsWith("_p") ? pValue(value) : Number.isInteger(value) ? whole(value) : fixed(value, 3);
  };
  return table(["Column of robirt screen", "Value"], data.people.statistics.map((name, k) => [name, shown(name, statistics[k])]));
}

function verdictOf(person) {
  const p = person.p == null || person.byRule ? "" : ` (p ${person.p < 0.0001 ? "< 0.0001" : `= ${pValue(person.p)}`})`;
  if (!person.suspect) return [`Not ${terms.suspect}${p}. `, [whyLessened(person), person.doubts].map((text) => text && `${sentence(text)}. `)].flat();
  const how = person.byRule ? ` by a fixed rule${person.byRuleAlone ? "" : ", and by the tests too"}.` : `${p}. It is a reason to look closer, and no proof of misconduct.`;
  return [badge(), how, person.doubts && ` ${sentence(person.doubts)}.`];
}

function effectOnScore(person, answers) {
  const n = answers.filter((a) => a.discounted).length;
  if (n) return `The robust score gives less than half weight to ${whole(n)} of ${counted(answers.length, "answer")}.`;
  if (!person.suspect) return "";
  return "No answer is discounted: the flag asks for a look, whereas the score sets an answer aside only when that answer is very likely not a real one.";
}

function showPerson(person, body) {
  const answers = answersOf(person), partner = partnerOf(person), checks = checksOf(person, answers);
  const timed = answers.some((a) => a.seconds && a.item.usual);
  const host = html("div", { id: "answer-chart" }), timeHost = timed ? html("div", { id: "time-chart" }) : null;
  const outcome = ({ name, outcome }) => html("span", { class: outcome === FAILED ? "badge" : "chip" }, `${name}: ${["not answered", "passed", "failed"][outcome + 1]}`);
  fill(body, {}, [
    html("p", {}, verdictOf(person)),
    person.suspect && html("ol", { id: "reasons", type: "A" }, reasonsOf(person).map(({ text }) => html("li", {}, `${sentence(text)}.`))),
    partner && html("p", {}, pairLink(person, partner, `See the answers beside those of ${clipped(partner.id, 120)}`)),
    checks.length > 0 && html("p", { id: "checks" }, "Attention checks: ", checks.flatMap((check) => [outcome(check), " "])),
    html("h3", {}, "Answers against what was expected"), host,
    html("p", { class: "note" }, `Row ${whole(person.row)} of the data. Expected answers follow from the mixture’s score${person.standIn ? ` or, where that is blank, from ${person.standIn}` : ""}. ${effectOnScore(person, answers)}`),
    timeHost && [html("h3", {}, `Times, against each ${data.timedBy}’s usual time`), timeHost],
    html("h3", {}, `Scores, with ${+(100 * data.level).toFixed(2)}% intervals`), scoreTable(person),
    html("details", {}, html("summary", {}, "Every answer"), answerTable(answers)),
    html("details", {}, html("summary", {}, "The screen’s statistics"), statisticTable(person)),
  ]);
  return { title: `${sentence(terms.person)} ${clipped(person.id, 120)}`, draw: () => answers.length && drawAnswers(host, timeHost, person, answers) };
}
