"""The English words that make a value believable, or rule it out."""

from bethink.text.calendar_names import MONTHS, WEEKDAYS
from bethink.text.patterns import any_of


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


NUMBER = (
    r"(?:\d{1,2}|(?:twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety)"
    r"(?:[- ](?:one|two|three|four|five|six|seven|eight|nine))?"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|one|two|three|four|five|six|seven|eight|nine|ten|eleven"
    r"|twelve)"
)
PREPOSITIONS = _set("in on at with for to from by of about around near into through over under without")
# A noun phrase stops before any of these.
FUNCTION_WORDS = PREPOSITIONS | _set(
    """a an the and or but so because cause cos since as if when whenever while where which who whom whose
    what whats how why that this these those though although unless until than then i im ive we you u he she
    it its they me us him her them my our your his their is are was were am be been being has have had do
    does did don't dont doesn't can can't cant could will would should might must not no now too also still
    again anymore any some all both either very really much more most quite pretty just only even ever never
    always usually often sometimes lately recently currently nowadays today tonight tomorrow yesterday last
    next every each here there btw lol haha tbh fyi please pls thanks ok okay actually honestly especially
    unfortunately sadly anyway myself like such after before during ago back right instead already yet
    together apparently daily twice once named called including due despite something anything everything
    nothing one ones plus itself etc lots lot"""
)
_ALSO_NAMES = ("april", "may", "june", "august")
CALENDAR = frozenset([*WEEKDAYS, *(f"{day}s" for day in WEEKDAYS), *MONTHS, "christmas"]).difference(_ALSO_NAMES)
NOT_NAMES = CALENDAR | _set(
    """everyone everybody nobody someone somebody anyone life work experience time failure history pain
    music love nature god people mom mum dad yes yeah yep hey hi hello well oh wow sorry sure fine good
    great glad happy sad tired busy ready done home new old late lost confused hungry bored sick ill free
    able afraid curious interested excited single married divorced pregnant retired vegan vegetarian crazy
    stupid later maybe asap soon whatever wrong spelled spelt different hard long common unusual missing
    misspelled incorrect correct listed vip pro premium gold admin english british american canadian
    australian irish scottish welsh french german spanish italian chinese japanese korean indian mexican
    brazilian russian polish dutch swedish danish norwegian finnish greek turkish african asian european
    latino latina hispanic black white jewish muslim christian catholic hindu buddhist sikh portuguese swiss
    thai vietnamese filipino nigerian ukrainian pakistani egyptian iranian arab mormon republican democrat
    aries taurus gemini virgo libra scorpio sagittarius capricorn aquarius pisces type urgent important
    ridiculous unacceptable"""
)
NOT_PLACES = CALENDAR | _set(
    """fear hope denial sin shame pain peace poverty luxury misery chaos hell heaven paradise limbo silence
    harmony reality fantasy dread regret terror constant total town city country countryside suburbs bed
    home house apartment flat dorm dorms housing hotel hostel motel airbnb inn resort hilton marriott room
    school college university work office class jeans sweatpants pyjamas pajamas leggings hoodies shorts
    spreadsheets meetings excel slack linux windows mac macos android ios iphone python rust java chrome
    firefox gmail notion postgres aws azure vim plan step page level chapter part section phase stage earth
    mars internet corp inc ltd llc team support sales marketing finance hr accounting engineering management
    tech retail healthcare education night nights day days weekends morning mornings evening noon scratch
    abroad overseas least times money fun free hours years months weeks april june august premium basic pro
    gold another other different billing settings
    checkout voicemail dashboard menu tab folder inbox"""
)
OCCUPATION = any_of(
    """accountant actor actress actuary administrator adviser advisor analyst animator apprentice architect
    artist assistant associate athlete attendant attorney auditor author baker banker barber barista
    barrister bartender blogger bookkeeper bricklayer broker builder butcher buyer caregiver carer carpenter
    cashier caterer ceo cfo cto chef chemist chiropractor choreographer cleaner clerk coach composer
    conductor consultant contractor controller cook coordinator copywriter counsell?or courier curator
    dancer dentist designer detective dev developer dietitian diplomat director dispatcher dj doctor driver
    economist editor educator electrician engineer entrepreneur executive farmer filmmaker firefighter
    fireman fisherman florist founder co-founder freelancer gardener gp guard tour_guide hairdresser
    homemaker housekeeper housewife hygienist illustrator inspector instructor intern interpreter
    investigator janitor jewell?er journalist judge landscaper lawyer lecturer librarian lifeguard locksmith
    machinist manager marketer mathematician mechanic medic midwife miner musician nanny nurse nutritionist
    officer operator optician optometrist painter paralegal paramedic pastor pharmacist photographer
    physician physicist physio pilot planner plumber policeman postdoc postman priest principal producer
    professor programmer psychiatrist publisher ranger realtor receptionist recruiter reporter
    representative researcher roofer sailor salesman salesperson scientist secretary singer soldier
    solicitor sommelier specialist statistician strategist student stylist supervisor surgeon surveyor
    tailor teacher technician tester trader trainer translator trucker tutor undergrad underwriter vet
    veterinarian videographer waiter waitress welder worker writer agent business_owner product_owner
    team_lead tech_lead civil_servant phd_candidate stay-at-home_[a-z]{3,6} [a-z]{1,14}ologist
    [a-z]{2,10}(?:ographer|tician) [a-z]{0,8}therapist [a-z]{2,8}iatrician ana?esthetist"""
)
FIELD = any_of(
    """marketing finance sales tech it hr retail healthcare health_care education construction insurance banking
    publishing advertising logistics accounting hospitality consulting real_estate cyber_?security software
    engineering manufacturing government law journalism media fashion pharma biotech aviation agriculture academia
    research design product operations recruit(?:ing|ment) childcare catering tourism telecoms? procurement
    customer_(?:service|support|success) data_science human_resources public_(?:health|relations) social_care
    software_(?:development|engineering) (?:product|project)_management supply_chain"""
)
# "A terrible cook" and "a slow driver" are not trades.
NOT_TRADE = _set(
    """good bad great terrible awful horrible decent poor lousy slow fast quick hard big huge avid keen
    amateur aspiring wannabe future former ex hobby hobbyist beginner novice nervous careful safe better
    worse real natural born total armchair home casual first-time frequent budding bit little lazy
    confident"""
)
CONDITION = any_of(
    """asthma asthmatic (?:pre-?)?diabetes (?:pre-?)?diabetic epilepsy epileptic hypertension eczema
    psoriasis (?:high|low)_blood_pressure high_cholesterol migraines depression anxiety adhd ocd ptsd autism
    autistic dyslexia dyslexic bipolar schizophrenia insomnia apno?ea cancer leuka?emia lymphoma lupus gout
    ibs ibd gerd copd pcos hiv co?eliac crohn'?s parkinson'?s alzheimer'?s hashimoto'?s dementia glaucoma
    cataracts tinnitus vertigo ana?emia ana?emic fibromyalgia hyp(?:o|er)thyroidism hay_?fever acid_reflux
    sciatica (?:osteo)?arthritis colitis gastritis dermatitis hepatitis endometriosis osteoporosis scoliosis
    sclerosis fibrosis rosacea narcolepsy arrhythmia long_covid colou?r-?_?blind deaf hard_of_hearing
    heart_failure (?:lactose|gluten|fructose|dairy)[-_]intoleran(?:t|ce)
    [a-z']{2,16}_(?:disease|disorder|syndrome) (?:heart|thyroid|kidney|liver|lung|skin)_condition
    (?:bad|dodgy)_(?:back|knees?|hip|shoulder) (?:kidney_|gall)stones (?:slipped|herniated)_dis[ck] heart_murmur
    (?:back|knee|heart|thyroid|kidney|stomach)_(?:problems|issues|trouble)(?!_of) panic_attacks seizures iron_deficiency
    carpal_tunnel plantar_fasciitis hearing_loss (?:short|near|far|long)-?sighted pacemaker
    chronic_(?:[a-z]{2,10}_){0,2}(?:pain|fatigue)"""
)
CONDITION_KIND = any_of(
    """type_(?:1|2|one|two|i|ii) chronic severe mild moderate bad terrible rheumatoid social generali[sz]ed
    clinical sleep multiple cystic ulcerative gestational seasonal breast lung skin prostate colon
    stage_[1-4] early"""
)
MEDICATION = any_of(
    """insulin metformin warfarin aspirin ibuprofen paracetamol naproxen lithium levothyroxine thyroxine
    synthroid adderall ritalin vyvanse concerta prozac zoloft lexapro wellbutrin xanax ozempic wegovy
    lipitor ventolin eliquis humira accutane albuterol salbutamol prednisone prednisolone gabapentin
    pregabalin bupropion melatonin methotrexate methylphenidate lamotrigine allopurinol clopidogrel
    montelukast tamoxifen tramadol antidepressants? antihistamines? antibiotics statins? beta[-_]?blockers?
    blood_thinners? birth_control hrt inhaler epipen
    (?:blood_pressure|thyroid|heart|anxiety|allergy|adhd)_(?:medication|medicine|meds|pills|tablets)
    [a-z]{2,10}(?:statin|pril|sartan|olol|dipine|prazole|oxetine|traline|alopram|faxine|azepam|cillin|mycin)
    [a-z]{2,10}(?:glutide|gliptin|gliflozin|triptan|tidine|tadine|irizine|thiazide|xaban|umab|cycline|apine)"""
)
DIET = any_of(
    """vegan vegetarian veggie pesc[ae]tarian flexitarian teetotal(?:l?er)? keto(?:genic)? paleo halal
    intermittent_fasting kosher plant[-_]based (?:gluten|dairy|sugar|nut|meat|lactose|grain)[-_]free
    low[-_](?:carb|fat|sodium|salt|fodmap)"""
)
AVOIDED_FOOD = any_of(
    """pork beef lamb meat red_meat dairy gluten alcohol seafood shellfish fish eggs sugar caffeine wheat lactose
    soy nuts peanuts milk carbs coffee spicy_food processed_foods? animal_products"""
)
ALLERGEN = rf"(?:{AVOIDED_FOOD}|{MEDICATION}|latex|pollen|dust|nickel|sesame|bee stings)"
PET = any_of(
    """dog puppy puppie pup cat kitten kitty rabbit bunny bunnie hamster guinea_pig gerbil ferret chinchilla
    parrot budgie parakeet cockatiel canary goldfish betta turtle tortoise snake lizard gecko iguana
    bearded_dragon horse pony hedgehog axolotl labrador lab_mix lab(?=_(?:named|called)) retriever
    beagle poodle bulldog terrier
    spaniel collie corgi dachshund husky pug greyhound whippet chihuahua rottweiler german_shepherd
    pit_?bull shiba(?:_inu)? labradoodle goldendoodle cockapoo schnauzer dalmatian tabby siamese maine_coon
    ragdoll"""
)
# What people like about a conversation, or are allergic to in jest.
NOT_TASTES = _set(
    """idea ideas suggestion suggestions option options answer answers response plan plans approach way
    sound look point advice tip tips recommendation recommendations version example examples explanation
    thought concept stuff thing things hearing seeing knowing think know say ask hear see admit bother tell
    break interrupt be being feeling having getting finding trying using keep make get add order book
    request everyone everybody anyone others first second third number ya y'all guys too also bro man
    dude"""
)
NOT_ALLERGENS = CALENDAR | _set(
    """mornings morning work working meetings people drama stupidity bullshit bs nonsense idiots commitment
    exercise homework chores housework effort lies liars negativity responsibility authority change math
    maths deadlines paperwork bureaucracy jargon small talk bad stupid boring early spreadsheets fun kids
    hype"""
)
EVENT = any_of(
    """appointment appt interview meeting exam test flight train deadline surgery operation check-?up
    reservation booking wedding presentation class lesson session call conference concert party dinner lunch
    recital viewing hearing audition race marathon game match shift consultation scan funeral graduation gig
    dentist physio defen[cs]e demo review trip visit performance competition tournament workshop"""
)
