"""Reading questions and their answers from SQuAD's JSON."""

import re

import msgspec

from lexiloom.base.errors import InputError
from lexiloom.evaluation.sets import TestSet
from lexiloom.prediction.examples import Answer, Examples


class _Answer(msgspec.Struct):
    text: str
    answer_start: int | None = None


class _Question(msgspec.Struct):
    question: str
    answers: list[_Answer]


class _Paragraph(msgspec.Struct):
    context: str
    qas: list[_Question]


class _Article(msgspec.Struct):
    paragraphs: list[_Paragraph]


class _Squad(msgspec.Struct):
    data: list[_Article]


def read_squad(file: TestSet) -> Examples:
    try:
        articles = msgspec.json.decode(file.squad_json or "", type=_Squad, strict=False).data
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise InputError(f"{file.name} is not in SQuAD's format: {error}.") from None
    contexts, questions, targets, lost = [], [], [], 0
    for paragraph in (paragraph for article in articles for paragraph in article.paragraphs):
        for question in paragraph.qas:
            answers = list(filter(None, (_placed(answer, paragraph.context) for answer in question.answers)))
            if question.answers and not answers:
                lost += 1
                continue
            contexts.append(paragraph.context)
            questions.append(question.question)
            targets.append(answers)
    if lost:
        file.notes.append(f"{file.name}: left out the questions whose answer is not in their context, {lost:,} in all.")
    return Examples("answering", contexts, targets, questions)


def _placed(answer: _Answer, context: str) -> Answer | None:
    """Sets often miscount `answer_start` a little, so the nearest occurrence of the text is taken."""
    text = answer.text.strip()
    starts = [found.start() for found in re.finditer(f"(?={re.escape(text)})", context)] if text else []
    start = min(starts, key=lambda start: abs(start - (answer.answer_start or 0)), default=None)
    return None if start is None else Answer(text, start, start + len(text))
