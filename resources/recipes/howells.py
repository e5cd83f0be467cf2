"""Summarise Howells' crania as the reference that ships: group means, and one pooled covariance.

python -m recipes.howells HOWELLS_CRANIA.csv
"""

import sys
from pathlib import Path

import msgspec

from facemark.analysis.profile.discriminant import Groups
from facemark.analysis.profile.reference import GroupMeans, Reference, Summary, reference_of
from facemark.formats.measurement_sets import read_measurement_sets
from facemark_resources import HOWELLS

# His lengths, subtenses and radii, but for those that some crania lack. The angles follow from
# these. FORDISC's codes come first, with NPH as UFHT.
CODES = """
GOL XCB ZYB BBH BNL BPL MAB AUB UFHT ASB ZMB NLH NLB OBB OBH EKB DKB FRC PAC OCC FOL MDH_drop
NOL XFB WCB JUB MDB NDS WNB SIS SSS FMB NAS DKS IML XML MLS WMH SOS STB FRS FRF PAS PAF OCS OCF
NAR SSR PRR DKR ZOR FMR EKR ZMR AVR VRR
""".split()  # noqa: SIM905
# On the front of the suture, where ours are at its lower end.
POINTS: dict[str, tuple[str, ...]] = {"ZMB": ("zma_L", "zma_R")}
SAMPLES = {
    "AINU": "Ainu (Japan)", "ANDAMAN": "Andaman Islands", "ANYANG": "Anyang (China)",
    "ARIKARA": "Arikara (South Dakota)", "ATAYAL": "Atayal (Taiwan)", "AUSTRALI": "South Australia",
    "BERG": "Berg (Austria)", "BURIAT": "Buriat (Siberia)", "BUSHMAN": "San (southern Africa)",
    "DOGON": "Dogon (Mali)", "EASTER I": "Easter Island", "EGYPT": "Giza (Egypt)",
    "ESKIMO": "Inuit (Greenland)", "GUAM": "Guam", "HAINAN": "Hainan (China)",
    "MOKAPU": "Mokapu (Hawaii)", "MORIORI": "Moriori (Chatham Islands)", "N JAPAN": "North Japan",
    "N MAORI": "North Maori", "NORSE": "Norse (Oslo)", "PERU": "Yauyos (Peru)",
    "PHILLIPI": "Philippines", "S JAPAN": "South Japan", "S MAORI": "South Maori",
    "SANTA CR": "Santa Cruz Island (California)", "TASMANIA": "Tasmania", "TEITA": "Teita (Kenya)",
    "TOLAI": "Tolai (New Britain)", "ZALAVAR": "Zalavár (Hungary)", "ZULU": "Zulu (South Africa)",
}  # fmt: skip
DESCRIPTION = (
    "The reference is 2,524 adult crania from 30 populations, measured by W. W. Howells (1973, "
    "1989, 1995). They are archaeological and historical samples, not modern forensic ones, and "
    "their sex is mostly his own estimate from the bones."
)


def read_crania(table: Path) -> Reference:
    return reference_of(table.name, read_measurement_sets(table, CODES))


def summarise(crania: Reference) -> Summary:
    groups = Groups.of(*crania.crania(CODES))
    columns = (groups.populations, groups.males, groups.counts, groups.means.round(4))
    means = [
        GroupMeans(SAMPLES[crania.population_names[population]], *rest)
        for population, *rest in zip(*(each.tolist() for each in columns), strict=True)
    ]
    covariance = (groups.scatter / groups.freedom).round(5).tolist()
    return Summary("Howells", DESCRIPTION, tuple(CODES), POINTS, means, covariance)


if __name__ == "__main__":
    HOWELLS.write_bytes(msgspec.json.encode(summarise(read_crania(Path(sys.argv[1])))) + b"\n")
