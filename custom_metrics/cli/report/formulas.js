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

// What the list was searched for, which the open problem marks.
let sought = null;

// A typeset formula is marked whole.
function marked(piece, trees, hit = sought && placeIn(piece, sought)) {
  if (!hit || hit.end <= 0 || hit.start >= piece.length) return formula(piece, trees);
  if (trees.has(piece)) return html("mark", {}, formula(piece, trees));
  const start = Math.max(0, hit.start);
  return [piece.slice(0, start), html("mark", {}, piece.slice(start, hit.end)), piece.slice(hit.end)];
}

function prose(text, trees) {
  const pieces = text.split(FORMULA), hit = sought && placeIn(text, sought);  // text, formula, text and so on
  const isDisplay = at => trees.get(pieces[at])?.[1].display === "block";
  let end = 0;
  return pieces.map((piece, at) => {
    end += piece.length;
    // A display already stands on a line of its own.
    if (isDisplay(at - 1)) piece = piece.trimStart();
    const start = end - piece.length;
    if (isDisplay(at + 1)) piece = piece.trimEnd();
    return marked(piece, at % 2 ? trees : new Map(), hit && { start: hit.start - start, end: hit.end - start });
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
