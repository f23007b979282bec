"""What can be said of somebody in English. A rule starts after the subject, its auxiliaries and adverbs."""

from bethink.extract.rules import details
from bethink.extract.rules.english import household, values, words, work
from bethink.extract.rules.grammar import Mark, Rule, Table, each, followed, matching, one
from bethink.text.calendar_names import MONTH_IN_ANY_FORM

_GAP = values.LIST_GAP
CITY = one("city", values.place)
_hometown = one("hometown", values.place)
_school = one("school", values.organisation)
_name = one("name", values.announced_name)
_age = one("age", values.age)
_birthday = one("birthday", values.birthday)
ALLERGIES = each("allergy", values.substance, _GAP)
CONDITIONS = each("condition", values.condition, _GAP)
_medications = each("medication", values.medication, _GAP)
DIETS = each("diet", values.diet, _GAP)
FOODS = each("diet", values.substance, _GAP)
LIKES = values.tastes("likes")
DISLIKES = values.tastes("dislikes")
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

_HOME = r"(?:an? (?:[a-z-]{1,12} ){0,2}(?:flat|apartment|house|studio|condo|farm|boat|town|village|suburb) )"
_MANNER = (
    r"(?:(?:alone|by myself|on my own|here|out|up|down|over|right|and (?:work|study)"
    r"|with (?:my|a|two) (?:\w+ and )?(?:my )?[a-z]{3,12}) )?"
)
_IN = (
    rf"{_MANNER}(?:[io]n {_HOME})?"
    r"(?:(?:on|in) the (?:outskirts|suburbs|cent(?:re|er)|heart|middle) of|in|near|close to"
    r"|(?:just )?(?:outside(?: of)?|(?:north|south|east|west) of)|(?<=based )out of) "
)
_LATELY = r"(?: last \w{4,6}| recently| yesterday| this \w{4,6})?"
_AT_WORK = r"(?:(?:remotely|part[- ]time|full[- ]time|nights|weekends|(?:the )?\w+ shifts?|from home) )?"
_TENURE = r" (?:for (?:\w+ ){1,3}years?|since (?:19|20)\d\d)\b"
_LASTING = r"(?=[^,.!?\n]{1,50} (?:for|since|all my|my whole|my entire)\b)"
_SUBJECT = r"(?:[a-z-]{1,16} ){0,3}?"
_MOVED = r"(?:moved|relocated|[ei]m?migrated|made the move)(?: back)?(?: home| house| here| over| out| up| down)?"
_MOVED = (
    rf"(?:{_MOVED}|(?:ended up|finished) moving)(?: across the (?:country|world))?(?: with (?:my|the) [a-z]{{3,10}})?"
)
_MOVED += _LATELY + r"(?: from (?:[\w'-]{1,20} ){1,3}?| )to "
_NO_VERB = r"(?![a-z]{2,14}ing\b|sure|glad|interested)"
_HOW_BAD = r"(?:(?:really|very|pretty) )?(?:(?:severe|mild|bad|serious|slight|terrible|nasty|life-threatening) )?"
_ALLERGY_TO = rf"(?:an? )?{_HOW_BAD}(?:[a-z-]{{1,16}} )?(?:allerg(?:y|ies)|intolerance|allergic reactions?) to "
_NAMES_ALLERGY = rf"(?:an? )?{_HOW_BAD}(?=[^,.!?\n]{{1,40}} allerg(?:y|ies)\b)"
NAMED_ALLERGIES = each(
    "allergy",
    matching(
        r"(?!(?:an?|no|any|some|food|many|few|bad|severe|seasonal|the|my|to|had)\b)"
        r"((?:tree |pine |bee )?[a-z]{2,16})(?= allerg| (?:and|or) [a-z]{2,16} allerg)"
    ),
    " (?:and|or) ",
)
_company = one("employer", work.company)

AFTER_BE = Table(
    Rule(r"on |subscribed to |paying for ", _plan),
    Rule(rf"(?:on |in )?(?=an? |the |{details.LEVEL}\b)", _tier),
    Rule(r"(?:allergic|anaphylactic|intolerant) to ", ALLERGIES, Mark.ALONE),
    Rule(rf"(?:living|based|residing|settled|located|renting) {_IN}", CITY),
    Rule(r"(?<=now )(?:at|with) ", work.known_company, Mark.CHANGE),
    Rule(r"(?:at|with) (?=[^,.!?\n]{2,30} now)", work.known_company, Mark.CHANGE),
    Rule(r"(?:an? |the )(?:proud )?owner of ", household.household),
    Rule(r"(?:back )?in ", followed(CITY, " (?:now )?(?:for good|permanently)"), Mark.CHANGE),
    Rule(r"back (?:to )?living in ", CITY, Mark.CHANGE),
    Rule(r"(?<=been )in ", followed(one("city", values.capitalised), rf"(?={_TENURE})")),
    Rule(r"in (?=marketing|sales|finance|tech\b|real estate|construction|retail|healthcare)", work.field),
    Rule(r"a resident of ", CITY),
    Rule(r"an? ", followed(CITY, " resident")),
    Rule(r"an? ", followed(_hometown, rf" native{values.ENDED}")),
    Rule(r"(?<=been )at ", followed(_company, _TENURE)),
    Rule(r"(?=(?:the )?(?:head|vp|director|owner|(?:co-?)?founder) of )", work.headship),
    Rule(r"(?:from|a native of) ", _hometown),
    Rule(rf"(?:working|employed|interning) {_AT_WORK}(?:at|for|by|(?<=employed )with) ", values.employment),
    Rule(r"working in ", work.field),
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
    Rule(r"(?:on|following|eating|doing) ", DIETS),
    Rule(
        r"(?:suffering from|living with|dealing with|struggling with|managing"
        r"|(?:being )?treated for|prone to|recovering from) ",
        CONDITIONS,
    ),
    Rule(r"(?:an? |much of a )(?:(?:big|huge|massive|lifelong|real) )?(?:fan|lover) of ", LIKES),
    Rule(
        r"(?:into|fond of|keen on|passionate about|obsessed with"
        r"|(?:crazy|mad|nuts) about|big on|a sucker for|hooked on|partial to) ",
        LIKES,
    ),
    Rule(
        r"an? (?:big )?", one("likes", matching(rf"(cat|dog|tea|coffee) (?:person|lover|addict|drinker){values.ENDED}"))
    ),
    Rule(r"an? (?:proud )?", one("pet", matching(rf"({words.PET}) (?:owner|mom|mum|dad|parent){values.ENDED}"))),
    Rule(r"married(?:,| with) ", household.household),
    Rule(
        r"(?:happily )?(?=married|divorced|widow|an only)",
        one("family", matching(rf"(?:an )?(married|divorced|widowed|only child)(?! to){values.ENDED}")),
    ),
    Rule(rf"(?:{words.NUMBER} (?:weeks|months) )?(?=pregnant)", one("condition", matching("pregnant"))),
    Rule(
        r"an? (?:big|huge|massive|lifelong|avid|keen|die-?hard) (?=\w)",
        one(
            "likes",
            matching(
                rf"((?:[\w-]{{1,16}} ){{0,2}}[\w-]{{1,16}}) (?:fan|lover|buff|nerd|supporter|enthusiast){values.ENDED}"
            ),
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
    Rule(_NO_VERB, CONDITIONS),
    Rule(_NO_VERB, one("name", values.own_name), Mark.OWN),
)
AFTER_HAVE = Table(
    Rule(rf"(?=(?:an? |the )?{details.LEVEL} )", _plan),
    Rule(rf"(?=(?:an? |the )?{details.LEVEL} )", _tier),
    Rule(r"(?:outgrown|grown out of) my ", NAMED_ALLERGIES, Mark.ENDS),
    Rule(rf"(?:developed )?{_ALLERGY_TO}", ALLERGIES),
    Rule(rf"(?:developed )?{_NAMES_ALLERGY}", NAMED_ALLERGIES),
    Rule(rf"lived {_IN}{_LASTING}", CITY),
    Rule(rf"worked (?:at|for) {_LASTING}", values.employment),
    Rule(rf"worked as {_LASTING}", values.job),
    Rule(r"(?<=always )(?:loved|liked|enjoyed) ", LIKES),
    Rule(r"(?<=always )hated ", DISLIKES),
    Rule(r"a (?:passion|soft spot|weakness) for ", LIKES),
    Rule(r"a job (?:at|with) ", values.employment),
    Rule(r"a job as ", values.job),
    Rule(rf"(?=(?:an?|another|twins?|kids|children|{words.NUMBER})\b)", household.household),
    Rule(r"(?:had )?(?!to |\w+ed )", CONDITIONS),
)
VERBS = Table(
    Rule(r"lives? (?:at|on|in) ", _address),
    Rule(_MOVED, _address, Mark.CHANGE),
    Rule(r"(?:(?:up|down)graded|switched|moved) to ", _plan, Mark.CHANGE),
    Rule(
        r"(?:up|down)graded (?:my (?:plan|account|subscription) )?(?:from \w+ )?to ", one("plan", _level), Mark.CHANGE
    ),
    Rule(r"(?:subscribed? to|pays? for|signed up for) ", _plan),
    Rule(rf"(?:(?:live|reside)s?|settled(?: down)?) {_IN}", CITY),
    Rule(r"calls? ", followed(CITY, " home")),
    Rule(rf"{_MOVED}a (?:new )?(?:job|role|position) (?:at|with) ", values.employment, Mark.CHANGE),
    Rule(_MOVED, work.known_company, Mark.CHANGE),
    Rule(
        r"(?:got|was) (?:transferred|relocated|posted) to (?![^,.!?\n]{0,30}(?:team|department|desk|support))",
        CITY,
        Mark.CHANGE,
    ),
    Rule(_MOVED, CITY, Mark.ALONE | Mark.CHANGE),
    Rule(rf"(?:rent|own|share)s? {_HOME}in ", CITY),
    Rule(r"moved (?:out of|away from) ", CITY, Mark.ENDS),
    Rule(
        r"(?:grew up|(?:was )?(?:born and )?(?:raised|bred)|was born) (?:in|near|(?:just )?outside(?: of)?) ",
        _hometown,
        Mark.ALONE,
    ),
    Rule(r"(?:come|hail)s? from |(?<=originally )from ", _hometown, Mark.ALONE),
    Rule(r"was born (?:on )?", _birthday),
    Rule(r"turned ", _age, Mark.CHANGE),
    Rule(r"(?:go|goes) by ", one("name", values.name), Mark.OWN),
    Rule(r"(?:prefer|like) (?:to be called|being called|to go by) ", _name, Mark.OWN),
    Rule(r"goes by ", one("alias", values.name)),
    Rule(r"changed my name to ", _name, Mark.CHANGE),
    Rule(rf"(?:work|intern)s? {_AT_WORK}(?:at|for) ", values.employment),
    Rule(rf"works? {_AT_WORK}as |(?:make|earn)s? (?:a|my) living as |freelances? as ", values.any_job),
    Rule(r"works? in ", work.field),
    Rule(r"works? in ", work.premises),
    Rule(r"(?=teach|runs? |owns? |manages? |[^,.!?\n]{3,40} for a living)", work.livelihood),
    Rule(rf"(?:teach|teaches) {_SUBJECT}at ", values.employment),
    Rule(
        r"(?=retired)",
        one("occupation", matching(r"retired(?= last| in \d| this year| recently| ?$|[.,!])")),
        Mark.CHANGE,
    ),
    Rule(r"graduated from ", one("school", values.capitalised)),
    Rule(
        r"(?:started|got|landed|took|accepted|began) (?:a|my) (?:new )?(?:job|role|position) (?:at|with) "
        r"|(?:started|switched to) work(?:ing)? (?:at|for) |(?:got|was) hired (?:at|by) |(?:switched|changed) jobs to ",
        values.employment,
        Mark.ALONE | Mark.CHANGE,
    ),
    Rule(
        r"(?:(?<=just )|(?<=recently )|(?<=ve ))(?:started (?:at|with)|joined) ",
        work.first_day,
        Mark.ALONE | Mark.CHANGE,
    ),
    Rule(r"started at (?=[^,.!?\n]{2,30} (?:last|this (?:week|month)|on \w+day|in \w+))", work.first_day, Mark.CHANGE),
    Rule(
        rf"joined (?=[^,.!?\n]{{2,30}} (?:last|this) (?:month|year)|[^,.!?\n]{{2,30}} in {MONTH_IN_ANY_FORM})",
        work.first_day,
        Mark.CHANGE,
    ),
    Rule(r"accepted (?:an|the) offer (?:from|at|with) (?=[^.!?\n]{2,30} started)", values.employment, Mark.CHANGE),
    Rule(r"got (?=married (?!to ))", one("family", matching("married"))),
    Rule(r"joined |started at ", work.known_company, Mark.ALONE | Mark.CHANGE),
    Rule(r"(?:joined|started at) (?=[^,.!?\n]{1,40} as an? )", values.employment, Mark.CHANGE),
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
    Rule(
        r"(?:shares? (?:my|our) \w+ with|lives? with|owns?|keeps?|adopted|rescued|got|brought home) ",
        household.household,
    ),
    Rule(r"(?:outgrew|grew out of|got over) my ", NAMED_ALLERGIES, Mark.ENDS),
    Rule(rf"(?:developed|gets?) {_ALLERGY_TO}|reacts? badly to (?={words.ALLERGEN})|became allergic to ", ALLERGIES),
    Rule(rf"developed {_NAMES_ALLERGY}", NAMED_ALLERGIES),
    Rule(r"(?:gets? (?:hives|a rash)|breaks? out in (?:hives|a rash)) (?:from|around) ", ALLERGIES),
    Rule(r"gets? (?:really )?(?:frequent )?(?!an? |anxiety|depression)", CONDITIONS),
    Rule(
        r"(?:suffers? (?:from|with)|deals? with|(?:was |got )?(?:\w+ly |just )?diagnosed with"
        r"|(?:lives?|struggles?) with|developed) ",
        CONDITIONS,
    ),
    Rule(r"(?:takes?|uses?|carry|carries|injects?|(?:was |got )?(?:prescribed|put on)) ", _medications),
    Rule(r"(?:started(?: taking| on)?|switched (?:from \w+ )?to) ", _medications, Mark.CHANGE),
    Rule(r"(?:(?:stopped|quit)(?: taking| using)?|came off) ", _medications, Mark.ENDS),
    Rule(r"(?:follows?|keeps?|eats?|sticks? to|practi[sc]es?|(?<=do )) ?", DIETS),
    Rule(r"(?:went|gone|became|become|turned|switched to) ", DIETS, Mark.CHANGE),
    Rule(r"(?:stopped|quit|gave up) being ", DIETS, Mark.ENDS),
    # "I like the ..." is usually a pick from what was just offered.
    Rule(r"likes? (?=[a-z])(?!the )|(?:love|enjoy|adore)s? |prefers ", LIKES),
    Rule(r"prefer (?=[a-z]{3,14} (?:to|over) [a-z]{3,14}(?:$|[,.!]))", one("likes", matching("[a-z]+"))),
    Rule(r"(?<=n't )care for |(?<=dont )care for ", LIKES),
    Rule(r"(?<=never )(?:liked|enjoyed) |can(?:'?t|not) get enough of ", LIKES),
    Rule(r"(?:(?:hate|dislike|detest|loathe|despise)s?|can(?:'?t|not) (?:stand|bear|abide|stomach)) ", DISLIKES),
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
    Rule(
        r"(?:(?:new )?(?:home|house|flat|apartment|place) is|home'?s) (?:now )?(?:in|near|just outside) "
        r"|(?:(?:current|new) (?:city|home)|home base) is ",
        CITY,
    ),
    Rule(r"(?:(?:new|current) )?employer is (?:now )?", values.employment),
    Rule(r"(?:new |current )?(?:company|workplace) is (?:called |(?!\w+ing\b))", _company),
    Rule(r"(?:(?:new|current|day) )?(?:job|role|occupation|profession|job title) (?:is|as) ", values.job),
    Rule(r"(?:(?:new|current|day) )?job at ", values.employment),
    Rule(
        r"(?:all-time )?fav(?:ou?rite|e)? (?:(?!part|thing|one|bit|option)[a-z]{1,14} ){1,3}?(?:is|are) ",
        LIKES,
    ),
    Rule(
        r"(?=blood|chol)",
        one("condition", matching(r"(?:blood (?:pressure|sugar)|cholesterol) is (?:\w+ )?(?<!not )(?:high|low)\b")),
    ),
    Rule(r"(?:hobby is|hobbies (?:are|include)) ", LIKES),
    Rule(r"(?:allergy to|allergies are) ", ALLERGIES),
    Rule(r"(?:doctor|gp) (?:has )?(?:put me on|prescribed(?: me)?|started me on) ", _medications),
)
