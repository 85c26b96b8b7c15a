//! Finding devices for all of a pod's claims on one node: depth first, with backtracking across claims.

use smallvec::SmallVec;

use super::index::DeviceId;
use super::wish::Alternative;
use super::{Ledger, Shortage, Wish};
use crate::model::Resources;
use crate::sim::{NodeId, World};

/// The real search ends after ten seconds. This one ends after trying so many devices.
pub const MOST_STEPS: u32 = 50_000;
pub const MOST_DEVICES_A_CLAIM: usize = 32;

/// A device, and the position of what it was picked for.
#[derive(Clone, Copy)]
pub struct Pick {
    pub device: DeviceId,
    pub wish: usize,
    pub request: usize,
    pub alternative: usize,
}

pub type Picks = SmallVec<[Pick; 4]>;

pub enum Failure {
    NoSolution,
    /// The search reached its bound.
    Stopped,
    /// The scheduler gives up on the pod, on every node.
    Error(String),
}

/// The first solution in the real allocator's order.
pub fn allocate(
    wishes: &[&Wish],
    node: NodeId,
    world: &World,
    ledger: Ledger,
) -> Result<Picks, Failure> {
    let visible = world.devices().visible_on(node);
    let (picks, drawn) = (Picks::new(), Vec::new());
    let mut search = Search { wishes, visible, world, ledger, picks, drawn, steps: 0 };
    wishes.iter().try_for_each(|wish| search.validate(wish, node))?;
    // Trying every way to serve the other requests first could take very long.
    let mut alternatives = wishes.iter().flat_map(|wish| wish.alternatives());
    let has_several = alternatives.clone().nth(1).is_some();
    if has_several
        && alternatives.all(|it| it.selection.errors.is_empty())
        && Shortage::of_one_request(wishes, node, world, ledger).is_some()
    {
        return Err(Failure::NoSolution);
    }
    if search.serve_request(0, 0)? { Ok(search.picks) } else { Err(Failure::NoSolution) }
}

struct Search<'a> {
    wishes: &'a [&'a Wish],
    visible: &'a [DeviceId],
    world: &'a World,
    ledger: Ledger<'a>,
    picks: Picks,
    /// The devices whose counters are drawn. As in the real allocator, one that is then turned down for a taint or a
    /// constraint does not give them back.
    drawn: Vec<DeviceId>,
    steps: u32,
}

/// The alternative that is being served.
#[derive(Clone, Copy)]
struct Position {
    wish: usize,
    request: usize,
    alternative: usize,
}

impl<'a> Search<'a> {
    /// What the real allocator checks before it searches.
    fn validate(&self, wish: &Wish, node: NodeId) -> Result<(), Failure> {
        let mut least = 0;
        for alternatives in &wish.requests {
            let mut fewest = usize::MAX;
            for alternative in alternatives {
                if alternative.count.is_none()
                    && let Some(driver) = self.world.devices().incomplete.get(&node)
                {
                    return Err(Failure::Error(format!(
                        "claim {}, request {}: asks for all devices, but a resource pool of {driver} is being updated",
                        wish.name, alternative.name
                    )));
                }
                fewest = fewest.min(self.count_for(wish, alternative)?);
            }
            least = fewest.saturating_add(least);
        }
        if least > MOST_DEVICES_A_CLAIM {
            return Err(Failure::Error(format!(
                "claim {}: number of requested devices {least} exceeds the claim limit of {MOST_DEVICES_A_CLAIM}",
                wish.name
            )));
        }
        Ok(())
    }

    fn count_for(&self, wish: &Wish, alternative: &Alternative) -> Result<usize, Failure> {
        match alternative.count {
            Some(count) => Ok(count as usize),
            None => self.visible.iter().try_fold(0, |count, device| {
                let counts = selects(wish, alternative, *device)?
                    && alternative.has_room(*device, self.world, self.ledger, &[]);
                Ok(count + usize::from(counts))
            }),
        }
    }

    /// Serves this request and all after it, or leaves the picks as they were.
    fn serve_request(&mut self, wish: usize, request: usize) -> Result<bool, Failure> {
        let Some(claim) = self.wishes.get(wish) else { return Ok(true) };
        let Some(alternatives) = claim.requests.get(request) else {
            return self.serve_request(wish + 1, 0);
        };
        for alternative in 0..alternatives.len() {
            if self.serve(Position { wish, request, alternative }, 0, 0)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Goes on with an alternative that has `have` devices, taking the next from position `from` on.
    fn serve(&mut self, at: Position, have: usize, from: usize) -> Result<bool, Failure> {
        let (wish, alternative) = (self.wishes[at.wish], self.alternative(at));
        let count = self.count_for(wish, alternative)?;
        if count == 0 && alternative.count.is_none() && self.world.behaviour.all_devices_means_some
        {
            return Ok(false);
        }
        if have >= count {
            return self.serve_request(at.wish, at.request + 1);
        }
        let of_claim = self.picks.iter().filter(|pick| pick.wish == at.wish).count();
        if of_claim + count - have > MOST_DEVICES_A_CLAIM {
            return Ok(false);
        }
        if alternative.count.is_none() {
            return self.serve_all(at, have);
        }
        for (position, &device) in self.visible.iter().enumerate().skip(from) {
            if self.visible.len() - position < count - have
                && alternative.selection.errors.is_empty()
            {
                break;
            }
            // A selector never runs on a device that is in use.
            if self.is_free(at, device)
                && selects(wish, alternative, device)?
                && self.has_room(at, device)
                && self.draw_counters(device)
                && alternative.tolerates(device, self.world)
                && self.keeps_constraints(at, device)
                && self.try_with(device, at, |search| search.serve(at, have + 1, position + 1))?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// With allocation mode All there is no choice: the next device that matches must be had.
    fn serve_all(&mut self, at: Position, have: usize) -> Result<bool, Failure> {
        let alternative = self.alternative(at);
        let (world, ledger) = (self.world, self.ledger);
        let mut matching = self.visible.iter().filter(|device| {
            alternative.selection.matching[**device]
                && alternative.has_room(**device, world, ledger, &[])
        });
        let Some(&device) = matching.nth(have) else { return Ok(false) };
        if !self.is_free(at, device)
            || !self.draw_counters(device)
            || !alternative.tolerates(device, world)
            || !self.has_room(at, device)
        {
            return Ok(false);
        }
        if !self.keeps_constraints(at, device) {
            return Err(Failure::Error(format!(
                "claim {}, request {}: cannot add device {} because a claim constraint would not be satisfied",
                self.wishes[at.wish].name,
                alternative.name,
                self.world.devices().get(device).name
            )));
        }
        let forgets = self.world.behaviour.all_devices_forgets_its_alternative;
        let next = if forgets { Position { alternative: 0, ..at } } else { at };
        self.try_with(device, at, |search| search.serve(next, have + 1, 0))
    }

    fn try_with(
        &mut self,
        device: DeviceId,
        Position { wish, request, alternative }: Position,
        rest: impl FnOnce(&mut Self) -> Result<bool, Failure>,
    ) -> Result<bool, Failure> {
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return Err(Failure::Stopped);
        }
        self.picks.push(Pick { device, wish, request, alternative });
        let is_solved = rest(self)?;
        if !is_solved {
            self.picks.pop();
            let drawn = self.drawn.iter().rposition(|it| *it == device);
            if let Some(position) = drawn
                && !self.world.devices().get(device).shareable
            {
                self.drawn.remove(position);
            }
        }
        Ok(is_solved)
    }

    fn alternative(&self, at: Position) -> &'a Alternative {
        &self.wishes[at.wish].requests[at.request][at.alternative]
    }

    fn is_free(&self, at: Position, device: DeviceId) -> bool {
        let alternative = self.alternative(at);
        let stands_in_the_way = |pick: &Pick| {
            if self.world.devices().get(device).shareable {
                return (pick.wish, pick.request) == (at.wish, at.request);
            }
            // Admin access may take what another claim has.
            !alternative.admin_access || pick.wish == at.wish
        };
        alternative.may_take(device, self.world, self.ledger)
            && !self.picks.iter().any(|pick| pick.device == device && stands_in_the_way(pick))
    }

    fn has_room(&self, at: Position, device: DeviceId) -> bool {
        let share = |&Pick { wish, request, alternative, .. }: &Pick| {
            self.alternative(Position { wish, request, alternative }).share_of(device, self.world)
        };
        let is_shareable = self.world.devices().get(device).shareable;
        let picked = self.picks.iter().filter(|pick| is_shareable && pick.device == device);
        let picked: Vec<Resources> = picked.filter_map(share).collect();
        self.alternative(at).has_room(device, self.world, self.ledger, &picked)
    }

    /// Draws a device's counters, if enough is left. A device that claims share draws them only once.
    fn draw_counters(&mut self, device: DeviceId) -> bool {
        let index = self.world.devices();
        if !index.counters.is_drawn_on_by(device) {
            return true;
        }
        let has_drawn = !self.ledger.shares(device).is_empty() || self.drawn.contains(&device);
        if has_drawn && index.get(device).shareable {
            return true;
        }
        let has_room = index.counters.leave_room_for(device, self.ledger, &self.drawn);
        if has_room {
            self.drawn.push(device);
        }
        has_room
    }

    fn keeps_constraints(&self, at: Position, device: DeviceId) -> bool {
        let wish = self.wishes[at.wish];
        self.alternative(at).constraints.iter().all(|position| {
            let constraint = &wish.constraints[*position];
            let value = |it| self.world.devices().get(it).attributes.get(constraint.attribute);
            let mut bound = self.picks.iter().filter(|pick| {
                pick.wish == at.wish
                    && wish.requests[pick.request][pick.alternative].constraints.contains(position)
            });
            let own = value(device);
            own.is_some() && bound.all(|pick| (value(pick.device) == own) != constraint.distinct)
        })
    }
}

fn selects(wish: &Wish, alternative: &Alternative, device: DeviceId) -> Result<bool, Failure> {
    let selection = &alternative.selection;
    let Some(&(position, error)) = selection.errors.get(&device) else {
        return Ok(selection.matching[device]);
    };
    let (owner, number) = match position.checked_sub(alternative.class_selectors) {
        Some(number) => (format!("claim {}", wish.name), number),
        None => (format!("class {}", alternative.class), position),
    };
    Err(Failure::Error(format!("{owner}: selector #{number}: CEL runtime error: {error}")))
}
