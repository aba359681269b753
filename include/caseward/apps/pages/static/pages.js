"use strict";

const root = document.documentElement;
const system = matchMedia("(prefers-color-scheme: dark)");

// Airflow keeps its user's choice under this key: light, dark or system.
function followTheme() {
  const chosen = localStorage.getItem("theme");
  root.dataset.theme = chosen === "dark" || (chosen !== "light" && system.matches) ? "dark" : "light";
  document.querySelectorAll("[data-chart]").forEach(draw);
}

function draw(element) {
  if (element.closest("details:not([open])")) return;
  const style = getComputedStyle(root);
  const colour = (name) => style.getPropertyValue(name);
  const chart = JSON.parse(element.dataset.chart, (key, value) => {
    if (!key.endsWith("color")) return value;
    return Array.isArray(value) ? value.map(colour) : colour(value);
  });
  const axis = { fixedrange: true, automargin: true, zeroline: false, ticklabelstandoff: 6 };
  const layout = {
    font: { family: style.fontFamily, size: 12, color: colour("--muted") },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    margin: { t: 24, r: 12, b: 8, l: 8 },
    barcornerradius: 3,
    legend: { orientation: "h", x: 0, y: 0, yref: "container", yanchor: "bottom", traceorder: "normal" },
    hoverlabel: { bgcolor: colour("--card"), bordercolor: colour("--line"), font: { color: colour("--text") } },
    ...chart.layout,
    xaxis: { ...axis, showgrid: false, linecolor: colour("--line"), ...chart.layout.xaxis },
    yaxis: { ...axis, gridcolor: colour("--line"), nticks: 6, ...chart.layout.yaxis },
  };
  if (layout.height) element.style.height = `${layout.height}px`;
  Plotly.react(element, chart.data, layout, { displayModeBar: false, responsive: true });
}

// In Airflow's frame, a link to one of Airflow's own pages is for its router to follow.
addEventListener("click", (event) => {
  const link = event.target.closest("a[data-airflow]");
  if (!link || parent === window || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const follow = () => {
    parent.history.pushState(null, "", link.href);
    parent.dispatchEvent(new PopStateEvent("popstate"));
  };
  // Once the frame has loaded, Airflow goes to its address. That would undo an earlier click.
  if (document.readyState === "complete") follow();
  else frameElement.addEventListener("load", () => setTimeout(follow), { once: true });
});

// Airflow's navigation takes Caseward for one page, and would leave the frame where it is.
function backToOverview(event) {
  if (event.target.closest('a[href$="/plugin/caseward"]')) location.href = document.querySelector(".brand").href;
}
if (parent !== window) {
  parent.document.addEventListener("click", backToOverview);
  addEventListener("pagehide", () => parent.document.removeEventListener("click", backToOverview));
}

followTheme();
addEventListener("toggle", (event) => event.target.querySelectorAll("[data-chart]").forEach(draw), true);
addEventListener("DOMContentLoaded", followTheme);
addEventListener("storage", (event) => event.key === "theme" && followTheme());
system.addEventListener("change", followTheme);
