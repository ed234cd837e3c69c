// Draws each chart as it nears the window, and afresh for print.

const PRINT_WIDTH = 680; // Fits both A4 and Letter.
const NARROW = 440;
const CELL = 30;
const charts = [...document.querySelectorAll(".chart")];
const dark = matchMedia("(prefers-color-scheme: dark)");
let unfolded = null; // While printing: what was opened for it.

function theme(width) {
  // The style sheet's print colours do not apply yet when the charts are drawn for print.
  const page = getComputedStyle(document.body);
  const [paper, ink] = unfolded ? ["#fff", "#1d2129"] : [page.backgroundColor, page.color];
  const size = width < NARROW ? 10 : unfolded ? 11 : 13;
  return chartTemplate({ paper, ink, family: page.fontFamily, size });
}

function draw(node) {
  const { data, layout } = JSON.parse(node.closest("figure").querySelector("script").textContent);
  const room = unfolded ? PRINT_WIDTH : node.clientWidth;
  // Only a grid of figures scrolls sideways: any other chart would hide its own point.
  const columns = data[0]?.texttemplate ? (data[0].z[0]?.length ?? 0) : 0;
  const width = unfolded ? room : Math.max(room, columns && 240 + CELL * columns);
  if (columns > 10 && width < 800) data[0].textfont = { size: 9 };
  if (width < NARROW && layout.legend?.orientation === "v") {
    layout.legend = { orientation: "h", y: -0.2, yanchor: "top" };
  }
  // On a touch screen, a drag that zoomed would keep the reader from scrolling.
  const drag = matchMedia("(pointer: coarse)").matches ? { dragmode: false } : {};
  const config = chartConfig(node.ariaLabel);
  Plotly.newPlot(node, data, { ...layout, ...drag, width, template: theme(width) }, config);
  node.drawnAs = `${room} ${dark.matches} ${Boolean(unfolded)}`;
}

const near = new Set();

function refresh() {
  if (unfolded) return;
  for (const node of near) {
    const wanted = `${node.clientWidth} ${dark.matches} false`;
    if (node.clientWidth && node.drawnAs !== wanted) draw(node);
  }
}

const nearing = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      near[isIntersecting ? "add" : "delete"](target.firstElementChild);
    }
    refresh();
  },
  { rootMargin: "1200px" },
);
charts.forEach((node) => nearing.observe(node.parentElement));
addEventListener("resize", refresh);
addEventListener("toggle", refresh, true);
dark.addEventListener("change", refresh);

addEventListener("beforeprint", () => {
  // A healthy run that the reader has not opened is printed as its one line.
  const closed = [...document.querySelectorAll("details:not([open], .screen-only)")];
  unfolded ??= closed.filter((each) => !each.matches(".section") || each.querySelector(".finding"));
  unfolded.forEach((details) => (details.open = true));
  charts.filter((node) => !node.closest(".screen-only, details:not([open])")).forEach(draw);
});
addEventListener("afterprint", () => {
  unfolded?.forEach((details) => (details.open = false));
  unfolded = null;
  refresh();
});

function unfoldTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}
addEventListener("hashchange", unfoldTarget);
unfoldTarget();
