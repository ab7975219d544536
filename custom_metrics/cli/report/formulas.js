// Show the formulas that typeset.py has turned into trees. Any other formula stays as its source.
const FORMULA = new RegExp(`(${data.formula})`);
const SMALLEST = 0.75;  // the share of its size to which a wide formula may shrink
const WITH_MARGIN = 0.97;

async function formulasOf({ place }) {
  return new Map(place ? await unpack($(`formulas${place[0]}`)) : []);
}

function nodeOf(tree) {
  if (!Array.isArray(tree)) return tree;
  const [tag, attributes, ...children] = tree;
  return (tag === "b" || tag === "i" ? html : mathml)(tag, attributes, children.map(nodeOf));
}

function formula(source, trees) {
  if (!trees.has(source)) return source;
  const node = nodeOf(trees.get(source));
  node.dataset.source = source;
  return node;
}

function prose(text, trees) {
  const pieces = text.split(FORMULA);  // text, formula, text and so on
  const isDisplay = at => trees.get(pieces[at])?.[1].display === "block";
  return pieces.map((piece, at) => {
    if (at % 2) return formula(piece, trees);
    // A display already stands on a line of its own.
    if (isDisplay(at - 1)) piece = piece.trimStart();
    return isDisplay(at + 1) ? piece.trimEnd() : piece;
  });
}

// A formula cannot wrap, so one that is too wide shrinks a little, or else gives way to its source.
function fitFormulas() {
  for (const standIn of $("problem").querySelectorAll(".stand-in")) standIn.replaceWith(standIn.formula);
  const nodes = [...$("problem").querySelectorAll("math")];
  for (const node of nodes) node.style.zoom = "";
  const shares = nodes.map(node => node.closest(".text").clientWidth / node.getBoundingClientRect().width);
  nodes.forEach((node, at) => {
    if (shares[at] < SMALLEST) node.replaceWith(standInFor(node));
    else if (shares[at] < 1) node.style.zoom = WITH_MARGIN * shares[at];
  });
}

// It keeps the formula, for when the window widens.
function standInFor(node) {
  const standIn = html(node.hasAttribute("display") ? "div" : "span", { class: "stand-in" }, node.dataset.source);
  standIn.formula = node;
  return standIn;
}
