// The list of respondents.

function listPeople() {
  const { grounds, statistics } = data.people;
  for (const person of people) {
    const changes = person.robust.map(([theta], t) => (theta == null || person.classical[t][0] == null ? null : theta - person.classical[t][0]));
    const blank = person.robust.findIndex((score) => score[3] === "uninformative"), reasons = reasonsOf(person);
    person.scale = blank >= 0 ? blank : changes.reduce((best, change, t) => (Math.abs(change) > Math.abs(changes[best]) ? t : best), 0);
    person.blank = blank >= 0;
    person.change = changes[person.scale];
    person.grounds = [...new Set((person.reasons ?? []).map(([ground]) => grounds[ground]).filter(Boolean))];
    person.reason = [...reasons.map(({ text }) => text), person.doubts].filter(Boolean).join("; ");
    person.lessened = whyLessened(person);
  }
  const score = (heading, kind) => {
    const value = (row) => row[kind][row.scale][0];
    return { heading, style: "optional", value, cell: (row) => (value(row) == null ? "blank" : fixed(value(row))) };
  };
  const evidence = (row) => (row.suspect
    ? [badge(), ` ${reasonsOf(row)[0].text}`, row.grounds.length > 1 && html("span", { class: "also" }, `Also: ${row.grounds.slice(1).join(", ")}`),
      partnerOf(row) && [" ", pairLink(row, partnerOf(row), "Compare")]]
    : [`not ${terms.suspect}`, row.lessened, row.reason].filter(Boolean).join("; "));
  const kinds = [...(people[0]?.asked ? [["asked", "theta"]] : []), ["classical", "classical"], ["robust", "robust"]];
  const ifAny = (filter) => (people.some(filter[1]) ? [filter] : []);
  return list(byId("people"), {
    rows: people, opens: "respondent", name: (row) => row.id, pageSize: 15, sortedBy: 2,
    searchText: (row) => [row.id, row.reason, ...row.grounds].join("\n"),
    firstFilter: data.nSuspect ? 1 : 0,
    filters: [
      [people.length < data.everyone ? "Everyone listed" : "Everyone", () => true],
      [sentence(terms.suspect), (row) => row.suspect], [`Not ${terms.suspect}`, (row) => !row.suspect],
      ...grounds.map((ground) => [ground, (row) => row.grounds.includes(ground)]),
      ...ifAny(["With a failed check", (row) => row.checks?.[0].includes(FAILED)]),
      ...ifAny(["With a blank score", (row) => row.blank]),
      ...ifAny([`Not ${terms.suspect}, but some answers count less`, (row) => row.lessened]),
    ],
    columns: [
      { heading: "Id", value: (row) => row.id, cell: (row) => clipped(row.id, 120), style: "text" },
      { heading: "Evidence", style: "text wide", value: (row) => row.reason || null, cell: evidence },
      { heading: "p", style: "optional", value: (row) => row.p, cell: (row) => (row.byRule ? "by rule" : pValue(row.p)) },
      several && { heading: "Scale", style: "text optional", value: (row) => data.scales[row.scale] },
      score("Classical", "classical"), score("Robust", "robust"),
      {
        heading: "Change", style: "optional", descending: true, value: (row) => (row.change == null ? null : Math.abs(row.change)),
        cell: (row) => signed(row.change),
      },
    ].filter(Boolean),
    exported: [
      ["id", (row) => row.id], ["row", (row) => row.row], ["flag", (row) => row.suspect],
      ["grounds", (row) => row.grounds.join("; ")], ["reason", (row) => row.reason], ["flag_p", (row) => row.p],
      ...data.scales.flatMap((scale, t) => kinds.map(([kind, heading]) => [several ? `${scale}_${heading}` : heading, (row) => row[kind][t][0]])),
      ...statistics.map((name, k) => [name, (row) => row.statistics[k]]),
    ],
  });
}
