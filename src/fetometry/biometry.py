"""What each shape measures. Every engine and the review page go through here."""

from fetometry.geometry import Ellipse, Segment, Shapes

RATIOS = ("cephalic_index", "CTR_diameter", "CTR_circumference", "CTR_area")
LENGTHS = ("HC", "BPD", "OFD", "AC", "FL", "TC", "CC", "heart_radius")
HEADLINE_MEASURES = ("HC", "BPD", "OFD", "AC", "FL", "CTR_diameter")
FETAL_RANGES_MM = {
    "HC": (30, 420),
    "BPD": (8, 120),
    "OFD": (10, 150),
    "AC": (30, 460),
    "FL": (3, 95),
}
"""Wide enough for any fetus, so a length outside its range means a wrong scale or unit."""


def radii(shapes: Shapes) -> dict[str, float]:
    """All that may be said of a shape that marks where a structure is, but not its outline."""
    return {f"{name}_radius": shape.radius for name, shape in shapes.items()}


def biometry(shapes: Shapes) -> dict[str, float]:
    """Lengths, in the shapes' own unit, and ratios. Both axes must have the same unit."""
    values: dict[str, float] = {}
    if isinstance(head := shapes.get("head"), Ellipse):
        values |= {"HC": head.perimeter, "BPD": 2 * head.b, "OFD": 2 * head.a}
        values["cephalic_index"] = 100 * head.b / head.a
    if isinstance(abdomen := shapes.get("abdomen"), Ellipse):
        values["AC"] = abdomen.perimeter
    if isinstance(femur := shapes.get("femur"), Segment):
        values["FL"] = femur.length
    thorax, heart = shapes.get("thorax"), shapes.get("heart")
    if isinstance(heart, Ellipse):
        values |= {"CC": heart.perimeter} | radii({"heart": heart})
    if isinstance(thorax, Ellipse) and isinstance(heart, Ellipse):
        values["TC"] = thorax.perimeter
        values["CTR_diameter"] = heart.b / thorax.b
        values["CTR_circumference"] = heart.perimeter / thorax.perimeter
        values["CTR_area"] = heart.area / thorax.area
    return values
