# What the scripted model says. It plays the last scene whose cues it has all been told, one line for each reply.
# The last line of a scene is repeated for as long as the conversation goes on.

handoff:
  say: |
    Reproduced: the shares of 10000 among 3 add up to 9999, because `split` drops the remainder. Nothing is edited yet.
    Next: use `divmod` in bills.py, as the approved plan says, then run the tests.

scenes:
  - cues: ["Current stage: grill"]
    lines:
      - say: I will read the code before I ask anything.
        tool: bash
        arguments: {command: cat bills.py test_bills.py}
      - say: The division drops its remainder. Who should pay it is not mine to decide.
        tool: ask_user_question
        arguments:
          question: |
            $100.00 among three leaves a cent over. **Who pays the odd cents?**

            I recommend one each for the first people in the list: 33.34, 33.33, 33.33.
      - say: A real model would plan from your answer. This script always follows its own recommendation.
        tool: goto_stage
        arguments: &plan
          stage: implement
          handoff: |
            `split` rounds every share down, so the remainder is lost.

            1. See `test_the_shares_add_up_to_the_bill` fail.
            2. In `bills.py`, give one odd cent each to the first people in the list.
            3. Run all the tests. The signature of `split` stays as it is.
      - say: A real model would now revise its plan. This script has only the one, so here it is again.
        tool: goto_stage
        arguments: *plan

  - cues: ["Current stage: implement"]
    lines:
      - say: First I want to see the test fail.
        tool: bash
        arguments: {command: python3 -m unittest}
      - say: "It fails: 9999 != 10000. I will hand off here, to show how that works."
        tool: task_runtime
        arguments: {action: rotate}

  - cues: ["Current stage: implement", "Reproduced: the shares"]
    lines:
      - say: The handoff says that the bug is reproduced, so I go straight to the fix.
        tool: str_replace_editor
        arguments:
          command: str_replace
          path: bills.py
          old_str: "    return [cents // people] * people"
          new_str: "    share, odd_cents = divmod(cents, people)\n    return [share + 1] * odd_cents + [share] * (people - odd_cents)"
      - say: Now the tests, slowed down so that there is time for an accident.
        tool: bash
        arguments: {command: sleep 60 && python3 -m unittest}
      - say: I am told that my command was interrupted. I will check that the edit is there, and test again.
        tool: bash
        arguments: {command: git diff --stat && python3 -m unittest}
      - say: The edit is there, and all four tests pass.
        tool: goto_stage
        arguments:
          stage: code-review
          handoff: "`split` now hands out the remainder, a cent each. All four tests pass."

  - cues: ["Current stage: code-review"]
    lines:
      - say: I have the diff and the check's result. I did not write this change, so I try a case of my own.
        tool: bash
        arguments: {command: "python3 -c 'import bills; print(bills.split(5, 3))'"}
      - say: It does what the plan says, and nothing else.
        tool: open_pull_request
        arguments:
          title: Share out the odd cents of a bill
          body: "`split` dropped the remainder. The first people in the list now pay one odd cent each."
