// What the dashboard's charts and the report's have in common. Each script is given this first.

function chartTemplate({ paper, ink, family, size }) {
  const grid = "rgba(128, 128, 128, 0.18)";
  const axis = { gridcolor: grid, linecolor: grid, zerolinecolor: grid, title: { font: { size } } };
  const font = { color: ink, family, size };
  const modebar = { bgcolor: "rgba(0,0,0,0)", color: "#8a8f98", activecolor: ink };
  const layout = { font, modebar, hoverlabel: { bgcolor: paper, font }, xaxis: axis, yaxis: axis };
  return { layout: { ...layout, paper_bgcolor: paper, plot_bgcolor: paper } };
}

function chartConfig(filename) {
  return {
    displaylogo: false,
    showSendToCloud: false,
    modeBarButtonsToRemove: ["select2d", "lasso2d", "autoScale2d", "sendChartToCloud"],
    toImageButtonOptions: { filename, scale: 2 },
  };
}
