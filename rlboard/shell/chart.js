// Draws with Plotly.react, which keeps the reader's zoom when the data changes.

function loadPlotly(version) {
  window.rlboardPlotly ??= new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = `rlboard-assets/plotly.min.js?v=${version}`;
    script.onload = () => resolve(window.Plotly);
    script.onerror = () => {
      window.rlboardPlotly = undefined;
      reject(new Error("The chart library could not be loaded. Reload the page."));
    };
    document.head.append(script);
  });
  return window.rlboardPlotly;
}

// One chart a task, so that the first is on the screen before the next is begun.
function inTurn(work) {
  const done = (window.rlboardDrawing ?? Promise.resolve()).then(work);
  window.rlboardDrawing = done.catch(() => {}).then(() => new Promise((go) => setTimeout(go)));
  return done;
}

function pageTheme(node) {
  const style = getComputedStyle(node);
  const paper = style.getPropertyValue("--st-background-color");
  return chartTemplate({ paper, ink: style.color, family: style.fontFamily, size: 13 });
}

function draw(Plotly, node) {
  const { figure, view, name } = node.rlboard.data;
  const { data, layout } = JSON.parse(figure);
  // Where its labels would run into each other, a chart scrolls sideways.
  const narrowest = layout.meta?.narrowest;
  node.style.minWidth = narrowest ? `${narrowest}px` : "";
  node.parentElement.style.overflow = narrowest ? "auto hidden" : "";
  node.rlboard.colour = getComputedStyle(node).color;
  const themed = { ...layout, template: pageTheme(node), uirevision: view, autosize: true };
  return Plotly.react(node, data, themed, chartConfig(name));
}

function attach(Plotly, node) {
  node.on("plotly_relayout", (change) => {
    const { data, setStateValue } = node.rlboard;
    if (!data.reportZoom || !Object.keys(change).some((key) => key.startsWith("xaxis"))) return;
    const axis = node.layout.xaxis;
    setStateValue("zoom", axis.autorange ? null : { view: data.view, range: [...axis.range] });
  });
  node.on("plotly_click", ({ points }) => {
    if (node.rlboard.data.reportClick) node.rlboard.setTriggerValue("click", points[0].x);
  });
  const resizing = new ResizeObserver(() => node.offsetParent && Plotly.Plots.resize(node));
  resizing.observe(node);
  // Streamlit announces neither a change of theme nor the end of a chart.
  const timer = setInterval(() => {
    if (!node.isConnected) {
      clearInterval(timer);
      resizing.disconnect();
      Plotly.purge(node);
    } else if (getComputedStyle(node).color !== node.rlboard.colour) {
      draw(Plotly, node);
    }
  }, 1000);
}

export default function ({ data, parentElement, setStateValue, setTriggerValue }) {
  const node = parentElement.querySelector(".rlboard-chart");
  const before = node.rlboard?.data;
  node.rlboard = { ...node.rlboard, data, setStateValue, setTriggerValue };
  if (before?.figure === data.figure && before?.view === data.view) return;
  node.dataset.chart = data.name;
  node.style.height = `${data.height}px`;
  loadPlotly(data.library)
    .then((Plotly) => inTurn(() => draw(Plotly, node).then(() => before || attach(Plotly, node))))
    .catch((error) => {
      node.textContent = error.message;
    });
}
