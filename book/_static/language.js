// The language choice is set before the page is drawn, and remembered across pages.
(() => {
  const KEY = "sparsefit-language";
  const root = document.documentElement;
  root.dataset.language = localStorage.getItem(KEY) ?? "both";

  document.addEventListener("DOMContentLoaded", () => {
    const menu = document.getElementById("language-switch");
    menu.value = root.dataset.language;
    menu.addEventListener("change", () => {
      root.dataset.language = menu.value;
      localStorage.setItem(KEY, menu.value);
    });
  });
})();
