"""The sizes of input that robirt accepts. ``docs/files.md`` states the same figures."""

FEWEST_RESPONDENTS = 20  # for anything that is estimated from a sample
MAX_ITEMS = 50_000
MAX_CATEGORIES = 120  # codes are held in one signed byte
MAX_SLOPE = 100.0
MAX_SUM = 5_000  # points of a table of sum scores
MAX_ANALYSED_ITEMS = 3_000  # of one scale, whose covariances an item analysis holds
MAX_THETA = 50.0
MAX_GROUPS = 250  # of --by
MAX_TERMS = 250  # of --on, with one for each category but the first
MAX_PLAUSIBLE = 10_000  # for each respondent and scale
MAX_PLAUSIBLE_VALUES = 500_000_000  # in all
MAX_COLUMNS = 100_000
MAX_CELL_LENGTH = 131_072  # characters; the limit of Python's csv module
MAX_WORKBOOK_BYTES = 1 << 30  # unpacked
MAX_SHEET_CELLS = 30_000_000
MAX_DESCRIPTION_BYTES = 256 << 20  # an item table, model, scales or key file
