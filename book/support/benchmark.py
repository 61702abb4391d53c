"""Record the speed chapter's timings: python -m book.support.benchmark [PART]..."""

import sys

from book.support.studies import speed

if __name__ == "__main__":
    speed.record_timings(sys.argv[1:] or speed.SPEED_PARTS, speed.choose_design("paper"), speed.SPEED_DIRECTORY)
