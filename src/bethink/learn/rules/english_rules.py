"""What can be said of somebody in English. A rule starts after the subject, its auxiliaries and adverbs."""

from . import details
from . import english_household as home
from . import english_values as values
from . import english_words as words
from .grammar import Mark, Rule, Table, each, matching, one

_GAP = values.LIST_GAP
_city = one("city", values.place)
_hometown = one("hometown", values.place)
_school = one("school", values.organisation)
_name = one("name", values.announced_name)
_age = one("age", values.age)
_birthday = one("birthday", values.birthday)
_allergies = each("allergy", values.substance, _GAP)
_conditions = each("condition", values.condition, _GAP)
_medications = each("medication", values.medication, _GAP)
DIETS = each("diet", values.diet, _GAP)
FOODS = each("diet", values.substance, _GAP)
_likes = values.tastes("likes")
_dislikes = values.tastes("dislikes")
_alias = one("alias", values.announced_name)
_phone = one("phone", details.phone)
_email = one("email", details.email)
_address = one("address", values.address)
_plan = one(
    "plan", matching(rf"(?:the |an? |your )?({details.LEVEL}(?: {details.LEVEL})?) (?:plan|subscription){values.ENDED}")
)
_tier = one(
    "tier",
    matching(rf"(?:the |an? )?({details.LEVEL})(?: (?:tier|status|member(?:ship)?|customer)|(?<=vip)){values.ENDED}"),
)
_level = matching(rf"(?:the )?({details.LEVEL})(?: plan| tier)?{values.ENDED}")
_DETAILS = (
    ("(?:(?:phone|mobile|cell|cell phone|telephone|contact)(?: number)?|number)", _phone),
    ("e-?mail(?: address)?", _email),
    ("(?:(?:home|shipping|delivery|mailing) )?address", _address),
    ("(?:plan|subscription)", one("plan", _level)),
    ("(?:tier|membership(?: level| tier)?)", one("tier", _level)),
)

_HOME = r"(?:an? (?:[a-z-]{1,12} ){0,2}(?:flat|apartment|house|studio|condo|town|village|suburb) )"
_IN = rf"(?:in {_HOME})?(?:in|near|(?:just )?outside(?: of)?) "
_LASTING = r"(?=[^,.!?\n]{1,50} (?:for|since|all my)\b)"
_SUBJECT = r"(?:[a-z-]{1,16} ){0,3}?"
_MOVED = r"(?:moved|relocated)(?: back| house| here| over| out| up| down)?(?: from (?:[\w'-]{1,20} ){1,3}?| )to "
_NO_VERB = r"(?![a-z]{2,14}ing\b|sure|glad|interested)"
_HOW_BAD = r"(?:(?:severe|mild|bad|serious|slight|terrible|life-threatening) )?"

AFTER_BE = Table(
    Rule(r"on |subscribed to |paying for ", _plan),
    Rule(r"(?:on |in )?(?=an? |the |vip)", _tier),
    Rule(r"(?:allergic|anaphylactic) to ", _allergies, Mark.ALONE),
    Rule(rf"(?:living|based|residing|settled) {_IN}", _city),
    Rule(r"(?:from|a native of) ", _hometown),
    Rule(r"(?:working|employed|interning) (?:at|for|by) ", values.employment),
    Rule(r"(?:working|employed) as ", values.any_job),
    Rule(rf"(?:studying|enrolled|majoring|doing (?:a|my)) {_SUBJECT}at ", _school),
    Rule(r"an? (?:freshman|sophomore|junior|senior) at ", _school),
    Rule(r"attending ", one("school", values.campus)),
    Rule(r"(?:called|named|known as) ", _name, Mark.OWN),
    Rule(r"known as |nicknamed ", _alias),
    Rule(r"married to ", one("spouse", values.name), Mark.OWN),
    Rule(r"(?:engaged to|dating) ", one("partner", values.name), Mark.OWN),
    Rule(r"(?:on|taking|using|prescribed) ", _medications),
    Rule(r"off ", _medications, Mark.ENDS),
    Rule(r"(?:on|following|eating) ", DIETS),
    Rule(r"(?:suffering from|living with|dealing with|struggling with|managing) ", _conditions),
    Rule(r"(?:an? |much of a )(?:(?:big|huge|massive|lifelong|real) )?(?:fan|lover) of ", _likes),
    Rule(r"(?:into|fond of|keen on|passionate about|obsessed with|crazy about) ", _likes),
    Rule(
        r"an? (?:big|huge|massive|lifelong) (?=\w)",
        one(
            "likes",
            matching(rf"((?:[\w-]{{1,16}} ){{0,2}}[\w-]{{1,16}}) (?:fan|lover|buff|nerd){values.ENDED}"),
        ),
    ),
    Rule(
        r"(?:a|the) (?:(?:proud|single) )?(?:mother|father|mom|mum|dad|parent) (?:of|to) ",
        one(
            "family",
            matching(rf"(?:{words.NUMBER}(?: (?:kids|children|boys|girls|sons|daughters))?|twins)\b"),
        ),
    ),
    Rule(rf"an? (?={words.NUMBER}[- ]years?[- ]old\b)", _age),
    Rule(rf"an? {words.NUMBER}[- ]years?[- ]old ", values.job),
    Rule(r"(?=an? |the )", values.job),
    Rule(
        r"(?=retired|unemployed|self-)",
        one("occupation", matching(rf"(?:retired|unemployed|self-employed){values.ENDED}")),
    ),
    Rule(rf"(?={words.NUMBER}\b)", _age),
    Rule(_NO_VERB, DIETS),
    Rule(_NO_VERB, _conditions),
    Rule(_NO_VERB, one("name", values.own_name), Mark.OWN),
)
AFTER_HAVE = Table(
    Rule(rf"(?=(?:an? |the )?{details.LEVEL} )", _plan),
    Rule(rf"(?=(?:an? |the )?{details.LEVEL} )", _tier),
    Rule(r"an? (?:[a-z-]{1,16} )?allergy to |allergies to ", _allergies),
    Rule(
        rf"(?:an? )?{_HOW_BAD}(?=[^,.!?\n]{{1,40}} allerg(?:y|ies)\b)",
        each(
            "allergy",
            matching(
                r"(?!(?:an?|no|any|some|food|many|few|bad|severe|seasonal|the|my|to|had)\b)"
                r"((?:tree |pine |bee )?[a-z]{2,16})(?= allerg| (?:and|or) [a-z]{2,16} allerg)"
            ),
            " (?:and|or) ",
        ),
    ),
    Rule(rf"lived {_IN}{_LASTING}", _city),
    Rule(rf"worked (?:at|for) {_LASTING}", values.employment),
    Rule(rf"worked as {_LASTING}", values.job),
    Rule(r"(?<=always )(?:loved|liked|enjoyed) ", _likes),
    Rule(r"(?<=always )hated ", _dislikes),
    Rule(r"a (?:passion|soft spot) for ", _likes),
    Rule(r"a job (?:at|with) ", values.employment),
    Rule(r"a job as ", values.job),
    Rule(rf"(?=(?:an?|another|twins|kids|children|{words.NUMBER})\b)", home.household),
    Rule(r"(?:had )?(?!to |\w+ed )", _conditions),
)
VERBS = Table(
    Rule(r"lives? (?:at|on|in) ", _address),
    Rule(_MOVED, _address, Mark.CHANGE),
    Rule(r"(?:(?:up|down)graded|switched|moved) to ", _plan, Mark.CHANGE),
    Rule(r"(?:subscribed? to|pays? for|signed up for) ", _plan),
    Rule(rf"(?:live|reside)s? {_IN}", _city),
    Rule(_MOVED, _city, Mark.ALONE | Mark.CHANGE),
    Rule(rf"(?:rent|own)s? {_HOME}in ", _city),
    Rule(r"moved (?:out of|away from) ", _city, Mark.ENDS),
    Rule(r"(?:grew up|(?:was )?(?:born and )?(?:raised|bred)|was born) in ", _hometown, Mark.ALONE),
    Rule(r"(?:come|hail)s? from |(?<=originally )from ", _hometown, Mark.ALONE),
    Rule(r"was born (?:on )?", _birthday),
    Rule(r"turned ", _age, Mark.CHANGE),
    Rule(r"(?:go|goes) by ", one("name", values.name), Mark.OWN),
    Rule(r"goes by ", one("alias", values.name)),
    Rule(r"changed my name to ", _name, Mark.CHANGE),
    Rule(r"works? (?:(?:remotely|part[- ]time|full[- ]time|nights) )?(?:at|for) ", values.employment),
    Rule(r"works? (?:(?:remotely|part[- ]time|full[- ]time) )?as ", values.any_job),
    Rule(
        r"works? in ",
        one(
            "occupation",
            matching(
                r"(?:marketing|finance|sales|tech|it|hr|retail|healthcare|education|construction|insurance"
                r"|banking"
                r"|publishing|advertising|logistics|accounting|hospitality|consulting"
                rf"|real estate){values.ENDED}"
            ),
        ),
    ),
    Rule(rf"(?:teach|teaches) {_SUBJECT}at ", values.employment),
    Rule(
        r"(?:started|got|landed|took|accepted|began) (?:a|my) (?:new )?(?:job|role|position) (?:at|with) "
        r"|started work(?:ing)? (?:at|for) |(?:got|was) hired (?:at|by) |(?:switched|changed) jobs to ",
        values.employment,
        Mark.ALONE | Mark.CHANGE,
    ),
    Rule(r"joined (?=[^,.!?\n]{1,40} as an? )", values.employment, Mark.CHANGE),
    Rule(
        r"(?:started|got|landed|took|accepted) (?:a|my) (?:new )?(?:job|role|position) as |started work"
        r"(?:ing)? as "
        r"|(?:got |was )?promoted to |became |(?:qualified|retrained) as ",
        values.job,
        Mark.CHANGE,
    ),
    Rule(
        r"(?:quit|left|lost) my job (?:at|with) |(?:resigned|retired) from |stopped working (?:at|for) "
        r"|(?:got |was )?(?:laid off|fired|let go) (?:from|by) ",
        one("employer", values.organisation),
        Mark.ENDS | Mark.ALONE,
    ),
    Rule(r"quit ", one("employer", values.former_employer), Mark.ENDS),
    Rule(r"(?:quit|left|lost) my job as ", values.job, Mark.ENDS),
    Rule(rf"(?:study|studies) {_SUBJECT}at ", _school),
    Rule(r"(?:attends?|(?:go|goes) to) ", one("school", values.campus)),
    Rule(r"(?:owns?|keeps?|adopted|rescued|got) ", home.household),
    Rule(r"(?:suffers? from|(?:was |got )?diagnosed with|(?:lives?|struggles?) with|developed) ", _conditions),
    Rule(r"(?:takes?|uses?|carry|carries|(?:was |got )?prescribed) ", _medications),
    Rule(r"(?:started(?: taking| on)?|switched to) ", _medications, Mark.CHANGE),
    Rule(r"(?:(?:stopped|quit)(?: taking| using)?|came off) ", _medications, Mark.ENDS),
    Rule(r"(?:follows?|keeps?|eats?|sticks? to) ", DIETS),
    Rule(r"(?:went|gone|became|become|turned|switched to) ", DIETS, Mark.CHANGE),
    Rule(r"(?:stopped|quit|gave up) being ", DIETS, Mark.ENDS),
    # "I like the ..." is usually a pick from what was just offered.
    Rule(r"likes? (?=[a-z])(?!the )|(?:love|enjoy|adore)s? |prefers ", _likes),
    Rule(r"(?:(?:hate|dislike|detest|loathe|despise)s?|can(?:'?t|not) (?:stand|bear)) ", _dislikes),
)
# These follow "my", and are always about the speaker.
AFTER_MY = Table(
    *(
        Rule(rf"(?:new {noun}(?: is|'s|:)|{noun} (?:is now|(?:has )?changed to)) ", read, Mark.CHANGE)
        for noun, read in _DETAILS
    ),
    *(Rule(rf"(?:current )?{noun}(?: is:?|'s|:) ", read) for noun, read in _DETAILS),
    Rule(r"nickname(?: is|'s|:) ", _alias),
    Rule(r"(?:(?:full|first|real) )?name(?:'?s| is|:) (?:actually |now )?", _name),
    Rule(r"(?:birthday|bday|date of birth|dob)(?:'s| is| falls|:) (?:actually )?(?:on )?", _birthday),
    Rule(r"age(?: is|:) ", _age),
    Rule(r"home ?town(?:'s| is|,| of) ", _hometown),
    Rule(r"home is (?:now )?in ", _city),
    Rule(r"(?:(?:new|current) )?employer is (?:now )?", values.employment),
    Rule(r"(?:(?:new|current|day) )?(?:job|role|occupation|profession|job title) (?:is|as) ", values.job),
    Rule(r"(?:(?:new|current|day) )?job at ", values.employment),
    Rule(
        r"(?:all-time )?fav(?:ou?rite|e)? (?:(?!part|thing|one|bit|option)[a-z]{1,14} ){1,3}?(?:is|are) ",
        _likes,
    ),
    Rule(r"(?:hobby is|hobbies (?:are|include)) ", _likes),
    Rule(r"(?:allergy to|allergies are) ", _allergies),
    Rule(r"(?:doctor|gp) (?:has )?(?:put me on|prescribed(?: me)?|started me on) ", _medications),
)
