// Two respondents side by side, with the answers that they share.

function showPair(first, second, body) {
  const pair = [first, second], [own, theirs] = pair.map(answersOf), other = new Map(theirs.map((a) => [a.index, a]));
  const common = own.filter((a) => other.has(a.index)), isSame = (a) => a.ticked === other.get(a.index).ticked;
  const same = common.filter(isSame), shared = data.isExam ? same.filter((a) => a.level < 1) : same;
  const names = pair.map((person) => clipped(person.id, 30)), timed = common.some((a) => a.seconds) && data.timedBy === "item";
  const hasKeys = common.some((a) => a.item.right), host = html("div", { id: "pair-chart" });
  const what = data.isExam ? "shared wrong answer" : "shared answer";

  const summary = (label, cell) => [label, cell(first, own), cell(second, theirs)];
  const facts = [
    summary("Verdict", (person) => (person.suspect ? [badge(), ` ${person.grounds.join(", ")}`] : `not ${terms.suspect}`)),
    data.isExam && summary("Right", (_, answers) => `${whole(answers.filter((a) => a.level === 1).length)} of ${whole(answers.length)}`),
    timed && summary("Minutes", (_, answers) => fixed(answers.reduce((sum, a) => sum + (a.seconds ?? 0), 0) / 60, 0)),
    ...data.scales.map((scale, t) => summary(several ? scale : "Score", (person) => scoreText(person.robust[t]))),
  ].filter(Boolean);
  const sideBySide = (answers) => table(
    ["Item", ...names, ...(hasKeys ? ["Key"] : []), ...names.map((name) => `Expected, ${name}`), ...(timed ? names.map((name) => `Seconds, ${name}`) : [])],
    answers.map((a) => [a, other.get(a.index)]).map((both) => [
      itemCell(both[0]), ...both.map(answerText), ...(hasKeys ? [both[0].item.right && keyOf(both[0].item)] : []),
      ...both.map(expectation), ...(timed ? both.map((a) => fixed(a.seconds, 1)) : [])]),
    3, (i) => (shared.includes(answers[i]) ? "marked" : ""));

  fill(body, {}, [
    html("p", { id: "pair-counts" }, `Of the ${counted(common.length, "item")} that both answered, ${whole(same.length)} have the same answer`,
      data.isExam ? `, and ${whole(shared.length)} of those are wrong.` : ".",
      data.isExam && !hasKeys && " The data say only right or wrong, so the two may have chosen different wrong options.",
      " A match does not show who, if anyone, copied."),
    pair.filter((person, k) => person.partner === pair[1 - k].row).slice(0, 1).map((person) =>
      html("p", { class: "note" }, `Why ${clipped(person.id, 30)} is ${terms.suspect}: ${person.reason}.`)),
    table(["", ...pair.map(personLink)], facts, 3),
    data.isExam && [html("h3", {}, "Where each went wrong"), host],
    html("h3", {}, `${sentence(what)}s (${whole(shared.length)})`), fill(sideBySide(shared), { id: "shared" }, []),
    shared.length < common.length && html("details", {}, html("summary", {}, "Every item that both answered"), sideBySide(common)),
  ]);
  const labels = names.map((name) => clipped(name, 10));
  const draw = () => data.isExam && common.length && chart(host, {
    height: 130, x: { range: [0.2, own.at(-1).position + 0.8], label: positionLabel, leastStep: 1 },
    y: { range: [-0.6, 1.6], label: "", ticks: [1, 0], format: (_, k) => labels[k] },
    keys: [[what, box(2, 1, 26, 11, MARKS[0])], ["wrong", dot(14, 6)]],
    marks: (x, y) => [
      shared.map((a) => box(x(a.position - 0.5), y(1.5), x(a.position + 0.5), y(-0.5), MARKS[0])),
      common.flatMap((a) => [a, other.get(a.index)].map((answer, k) =>
        answer.level < 1 && titled(dot(x(a.position), y(1 - k), host.clientWidth < 500 ? 1.6 : 2.5), `${a.item.name}: ${answerText(answer)}`))),
    ],
  });
  return { title: `${sentence(terms.person)}s ${names.join(" and ")}`, draw };
}

function listPairs() {
  const host = byId("matches"), column = data.people.statistics.indexOf("similarity_p"), pairs = new Map();
  if (!host) return;
  const matched = people.filter((person) => partnerOf(person) && person.statistics[column] < 1);
  for (const person of matched.sort((a, b) => a.statistics[column] - b.statistics[column])) {
    const rows = [person.row, person.partner].sort().join();
    if (!pairs.has(rows)) pairs.set(rows, person);
  }
  const rows = [...pairs.values()].map((person) =>
    [personLink(person), personLink(partnerOf(person)), pValue(person.statistics[column]), pairLink(person, partnerOf(person), "Compare")]);
  const tabled = (some) => table([sentence(terms.person), "Closest match", "p", ""], some, 2);
  byId("n-matches").textContent = ` (${whole(rows.length)})`;
  fill(host, {}, [folded(rows, 8, tabled) || html("p", {}, `No two ${terms.person}s’ answers match more closely than chance allows.`)]);
}
