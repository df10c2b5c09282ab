"""Make src/shoal/plot/countries.npz from Natural Earth's countries at 1:50 million.

    npm pack world-atlas@2.0.2 && tar xzf world-atlas-2.0.2.tgz
    python tools/extract_countries.py package/countries-50m.json

Natural Earth is in the public domain. The npm package holds its version 4.1.0 as TopoJSON.
"""

import json
import sys
from pathlib import Path

import numpy as np

from shoal.plot.land import COUNTRIES_FILE, STEPS_PER_DEGREE

# Natural Earth shortens long names to fit them on a map.
NAMES = {
    "Dem. Rep. Congo": "DR Congo",
    "Fr. S. Antarctic Lands": "French Southern Lands",
    "N. Cyprus": "Northern Cyprus",
    "S. Geo. and the Is.": "South Georgia and the South Sandwich Islands",
    "St. Vin. and Gren.": "St. Vincent and the Grenadines",
    "United States of America": "United States",
}
WORDS = {
    **{"Is.": "Islands", "I.": "Island", "Rep.": "Republic", "Ter.": "Territory"},
    **{"N.": "Northern", "S.": "South", "W.": "Western", "Eq.": "Equatorial"},
    **{"Fr.": "French", "Br.": "British", "Herz.": "Herzegovina", "Barb.": "Barbuda"},
}


def outer_rings(topology):
    """Each polygon's country and outline. Every hole is another country, which is drawn over it."""
    scale, shift = topology["transform"]["scale"], topology["transform"]["translate"]
    arcs = [np.cumsum(arc, axis=0) * scale + shift for arc in topology["arcs"]]
    for country in topology["objects"]["countries"]["geometries"]:
        for polygon in [country["arcs"]] if country["type"] == "Polygon" else country["arcs"]:
            rings = (
                np.vstack([arcs[i] if i >= 0 else arcs[~i][::-1] for i in ring]) for ring in polygon
            )
            # Antarctica's first ring is a tiny one around the pole.
            yield spelled_out(country["properties"]["name"]), flattened(max(rings, key=height))


def spelled_out(name):
    return NAMES.get(name) or " ".join(WORDS.get(word, word) for word in name.split())


def height(ring):
    return np.ptp(ring[:, 1])


def flattened(ring):
    """In one piece across the date line, and closed through the pole if it circles it."""
    ring = np.column_stack([np.unwrap(ring[:, 0], period=360), ring[:, 1]])
    if abs(ring[-1, 0] - ring[0, 0]) > 180:
        ring = np.vstack([ring, [ring[-1, 0], -90], [ring[0, 0], -90], ring[0]])
    ring[:, 0] -= 360 * np.round((ring[:, 0].min() + ring[:, 0].max()) / 720)
    return np.round(ring * STEPS_PER_DEGREE).astype(np.int32)


if __name__ == "__main__":
    found = outer_rings(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))
    names, rings = zip(*sorted(found, key=lambda each: -height(each[1])), strict=True)
    steps = np.diff(np.vstack(rings), axis=0, prepend=0).astype(np.int32)
    sizes = np.array([len(ring) for ring in rings], np.int32)
    np.savez_compressed(COUNTRIES_FILE, names=np.array(names), sizes=sizes, steps=steps)
