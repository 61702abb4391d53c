"""Record the study on real text: python -m book.support.real_text.study [PART]..."""

import sys

from book.support.studies.real_text import study
from ldarepro.reproduce import locations

if __name__ == "__main__":
    study.record_parts(sys.argv[1:] or study.REAL_TEXT_PARTS, study.RECORDED_DESIGN, locations.RESULTS_DIRECTORY)
