"""What single characters say about the strings that hold them. The lists are model-labelled."""

FUNCTION_CHARACTERS = frozenset(
    "的地得了着著过们之乎矣焉哉吗呢吧啊呀么麽"  # Particles
    "我你他她它吾汝这那哪此该其每各"  # Pronouns
    "和与及或而且但却因则若于为被把给让对从向以所在"  # Conjunctions and prepositions
    "也都就还很太挺更最不没又便只才已将再乃皆亦遂即必"  # Adverbs
    "是有要会欲来去到见说道曰"  # Light verbs, and verbs of speech
    "上下中里后等个些一二两三四五六七八九十几"  # Localisers and numbers
)
"""Words in themselves, which stand beside anything."""

SURNAMES = frozenset(
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖萧田董袁潘蒋蔡余杜叶程苏魏吕丁沈姚卢姜崔钟谭"
    "陆汪范廖贾夏韦傅邹孟熊秦邱尹薛闫阎段雷侯史陶黎贺顾毛郝龚邵钱严覃戴莫孔汤柴鲁庞樊殷施洪翟颜倪牛温季俞章葛伍"
    "尤聂焦柳邢岳齐梅庄辛祝涂祁舒耿牟卜詹关苗凌费纪靳盛童欧甄项裴席卫屈鲍霍翁隋甘薄柏宁柯阮桂闵荀晁燕虞冉滕穆"
)
COMPOUND_SURNAMES = (
    "司马",
    "诸葛",
    "夏侯",
    "欧阳",
    "上官",
    "公孙",
    "呼延",
    "慕容",
    "令狐",
    "皇甫",
    "西门",
    "尉迟",
    "宇文",
)
SPEECH_VERBS = "曰道说问笑"
_PLACE_ENDINGS = frozenset("山峰谷岭洞峒湖河江岛寺观庙殿城州县镇村乡郡寨坡")
_SPEAKER_SHARE = 0.04


def is_like_a_name(word: str) -> bool:
    """A surname, and a given name of one or two characters."""
    if word.startswith(COMPOUND_SURNAMES):
        return 3 <= len(word) <= 4
    return word[0] in SURNAMES and len(word) <= 3


def guess_tag(word: str, share_before_speech: float) -> str:
    """jieba's tag for a new word: a person, a place, or any other noun."""
    speaks = share_before_speech >= _SPEAKER_SHARE and word[0] not in "大众"  # 大怒曰 and 众官曰 name nobody.
    if len(word) > 2 and word[-1] in _PLACE_ENDINGS and not speaks:
        return "ns"
    return "nr" if speaks or is_like_a_name(word) else "n"
