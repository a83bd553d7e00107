// Puts the server's answers on the page. Whatever comes from the data is set as text.
const panels = {};

function panelOf(name) {
  const element = document.getElementById(`${name}-panel`);
  return (panels[name] ??= { element, part: (kind) => element.querySelector(`.${kind}`), turn: 0 });
}

async function draw(panel) {
  const turn = ++panel.turn;
  const spec = JSON.parse(panel.spec);
  const font = parseFloat(getComputedStyle(document.documentElement).fontSize);
  const rows = Math.ceil(spec.concat.length / spec.columns);
  const wide = panel.part("figure").clientWidth - font * spec.usermeta.legend;
  for (const cell of spec.concat) {
    cell.width = Math.max(120, wide / spec.columns - font * spec.usermeta.side);
    cell.height = Math.max(font * spec.usermeta.height, (0.5 * innerHeight) / rows - 2 * font * (rows > 1));
  }
  const text = { labelFontSize: 0.85 * font, titleFontSize: 0.95 * font, labelLimit: 14 * font };
  const config = { axis: text, legend: { ...text, titleLimit: 11 * font }, title: { fontSize: font } };
  const holder = document.createElement("div");
  const { view } = await vegaEmbed(holder, spec, { actions: false, mode: "vega-lite", renderer: "svg", config });
  if (turn !== panel.turn) return view.finalize();
  panel.view?.finalize();
  panel.view = view;
  panel.part("figure").replaceChildren(holder);
  view.addEventListener("click", (event, item) => {
    const picked = item?.datum?.case ?? item?.datum?.datum?.case;
    if (picked) Shiny.setInputValue("picked", picked, { priority: "event" });
  });
}

Shiny.addCustomMessageHandler("waiting", (message) => {
  const panel = panelOf(message.panel);
  const start = Date.now();
  panel.element.ariaBusy = true;
  panel.part("seconds").textContent = "";
  clearInterval(panel.clock);
  panel.clock = setInterval(() => {
    panel.part("seconds").textContent = `${Math.round((Date.now() - start) / 1000)} s`;
  }, 1000);
});

// Shiny takes the next message only when this one is done with.
Shiny.addCustomMessageHandler("answer", async (message) => {
  const panel = panelOf(message.panel);
  clearInterval(panel.clock);
  panel.spec = message.spec;
  panel.part("answer").hidden = !message.spec;
  if (message.spec) await draw(panel);
  for (const kind of ["notes", "problem", "caption", "call"]) {
    panel.part(kind).textContent = message[kind] ?? "";
  }
  panel.element.ariaBusy = false;
  panel.element.dispatchEvent(new Event("answered"));
});

addEventListener("resize", () => Object.values(panels).forEach((panel) => panel.spec && draw(panel)));

addEventListener("click", ({ target }) => {
  if (target.matches?.(".copy")) {
    navigator.clipboard.writeText(target.parentElement.querySelector(".call").textContent);
  }
});
