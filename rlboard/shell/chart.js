// Draws with Plotly.react, which keeps the reader's zoom when the data changes.

function loadPlotly() {
  window.rlboardPlotly ??= new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = "rlboard-assets/plotly.min.js";
    script.onload = () => resolve(window.Plotly);
    script.onerror = () => {
      window.rlboardPlotly = undefined;
      reject(new Error("The chart library could not be loaded. Reload the page."));
    };
    document.head.append(script);
  });
  return window.rlboardPlotly;
}

function pageTheme(node) {
  const style = getComputedStyle(node);
  const paper = style.getPropertyValue("--st-background-color");
  const grid = "rgba(128, 128, 128, 0.18)";
  const axis = { gridcolor: grid, linecolor: grid, zerolinecolor: grid };
  const font = { color: style.color, family: style.fontFamily, size: 13 };
  const modebar = { bgcolor: "rgba(0,0,0,0)", color: "#8a8f98", activecolor: style.color };
  const hoverlabel = { bgcolor: paper, font };
  const layout = { font, modebar, hoverlabel, xaxis: axis, yaxis: axis };
  return { layout: { ...layout, paper_bgcolor: paper, plot_bgcolor: paper } };
}

function draw(Plotly, node) {
  const { figure, view, name } = node.rlboard.data;
  const { data, layout } = JSON.parse(figure);
  // Where its labels would run into each other, a chart scrolls sideways.
  if (layout.meta?.narrowest) {
    node.style.minWidth = `${layout.meta.narrowest}px`;
    node.parentElement.style.overflow = "auto hidden";
  }
  node.rlboard.colour = getComputedStyle(node).color;
  const config = {
    displaylogo: false,
    showSendToCloud: false,
    modeBarButtonsToRemove: ["select2d", "lasso2d", "autoScale2d", "sendChartToCloud"],
    toImageButtonOptions: { filename: name, scale: 2 },
  };
  const themed = { ...layout, template: pageTheme(node), uirevision: view, autosize: true };
  return Plotly.react(node, data, themed, config);
}

function attach(Plotly, node) {
  node.on("plotly_relayout", (change) => {
    const { data, setStateValue } = node.rlboard;
    if (!data.reportZoom || !Object.keys(change).some((key) => key.startsWith("xaxis"))) return;
    const axis = node.layout.xaxis;
    setStateValue("zoom", axis.autorange ? null : { view: data.view, range: [...axis.range] });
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

export default function ({ data, parentElement, setStateValue }) {
  const node = parentElement.querySelector(".rlboard-chart");
  const before = node.rlboard?.data;
  node.rlboard = { ...node.rlboard, data, setStateValue };
  if (before?.figure === data.figure && before?.view === data.view) return;
  node.dataset.chart = data.name;
  node.style.height = `${data.height}px`;
  loadPlotly()
    .then((Plotly) => draw(Plotly, node).then(() => before || attach(Plotly, node)))
    .catch((error) => {
      node.textContent = error.message;
    });
}
