# The pack's own few-shot examples for multiple choice. They are model-written, and each four have every letter once.
fewshot_config:
  sampler: first_n
  samples:
    - question: A block has a mass of 54 g and a volume of 20 cm³. What is its density?
      choices: [0.37 g/cm³, 1.1 g/cm³, 2.7 g/cm³, 34 g/cm³]
      solution: |-
        Density is mass divided by volume. Here that is 54 g / 20 cm³ = 2.7 g/cm³, which is option C.
        Final Answer: C
    - question: A plant stands in a dark cupboard for a week. Which substance runs low in its leaves as a result?
      choices: [starch, water, nitrogen gas, cellulose]
      solution: |-
        Leaves need light to make sugar, which they store as starch. In the dark the plant makes no sugar but still respires, so it uses up that store. Light does not supply the other three.
        Final Answer: A
    - question: An atom has 11 protons and 12 neutrons. How many electrons does its ion with a charge of +1 have?
      choices: ["23", "12", "11", "10"]
      solution: |-
        The neutral atom has as many electrons as protons, which is 11. A charge of +1 means that it has lost one, so 10 remain.
        Final Answer: D
    - question: Why is it summer in Australia while it is winter in Canada?
      choices: [Australia is nearer the Moon, the Earth's axis is tilted, the Earth's orbit is not a circle, the oceans store heat]
      solution: |-
        The shape of the orbit affects both hemispheres alike, and neither the Moon nor the oceans set the seasons. A tilted axis turns one hemisphere towards the Sun while the other is turned away, which gives opposite seasons.
        Final Answer: B
    - question: Resistors of 2 Ω and 4 Ω are in series with a 12 V battery. What is the current?
      choices: [6 amperes, 3 amperes, 9 amperes, 2 amperes]
      solution: |-
        Resistances in series add, so the total is 2 + 4 = 6 Ω. By Ohm's law the current is 12 V / 6 Ω = 2 amperes.
        Final Answer: D
    - question: Two pea plants each have one dominant allele for tallness and one recessive allele. What share of their offspring is expected to be short?
      choices: [none, a quarter, a half, three quarters]
      solution: |-
        A short plant needs the recessive allele from both parents. Each passes it on with a chance of 1/2, so both do with a chance of 1/2 × 1/2 = 1/4.
        Final Answer: B
    - question: Which method recovers the salt from salt water?
      choices: [evaporating the water, pouring it through filter paper, holding a magnet to it, letting it settle]
      solution: |-
        Dissolved salt passes through filter paper, does not settle and is not magnetic. When the water evaporates, the salt stays behind as crystals.
        Final Answer: A
    - question: How many different values can five bits hold?
      choices: ["10", "25", "32", "64"]
      solution: |-
        Each bit has two states, and each further bit doubles the count. Five bits give 2 × 2 × 2 × 2 × 2 = 32 values.
        Final Answer: C
