"""The usual headings of columns, by role, as `word` reduces them."""

PERSON_WORDS = (
    *("respondent", "record", "participant", "person", "subject", "candidate", "examinee"),
    *("student", "patient", "case", "user"),
)
ID_WORDS = ("id", "responseid", *(f"{who}id" for who in PERSON_WORDS), "pid", *PERSON_WORDS)
ITEM_WORDS = ("item", "itemid", "itemname", "question", "questionid", "variable")
ANSWER_WORDS = ("resp", "response", "answer", "value", "score")
TIME_WORDS = ("rt", "responsetime", "seconds", "rtms", "responsetimems", "timems", "milliseconds")
OCCASION_WORDS = (
    *("occasion", "wave", "timepoint", "visit", "redcapeventname", "session", "phase", "week"),
    *("event", "time"),
)
POSITION_WORDS = ("position", "itemposition", "order")

# In tables with a row per item.
NAME_WORDS = (*ITEM_WORDS, "items", "name", "id", "label")
SCALE_WORDS = ("scale", "subscale", "trait", "domain", "factor", "dimension")
REVERSE_WORDS = ("reverse", "reversed", "reversecoded", "reversescored", "reversekeyed", "rev")
KEY_WORDS = ("key", "answerkey", "correct", "correctanswer", "answer")
