//! Short names for sessions: birds, trees, stones and weather, easy to say and to type.

use rand::Rng;
use rand::seq::IteratorRandom;

/// How many ended sessions keep their names reserved.
pub const RESERVED: u32 = 100;

const NAMES: &str = "\
    Acacia Acorn Agate Alder Almond Aloe Amber Anise Apple Arbor Argon Arrow Ash Aspen Aster Atlas Auk Aurora Avocet Azure \
    Badger Balsa Bamboo Banyan Barley Basalt Basil Bay Beacon Beech Beryl Birch Bison Bluff Bobcat Borage Boron Bramble Brant \
    Breeze Briar Brook Bronze Cactus Cairn Camel Canyon Caper Carob Cashew Cedar Chalk Cherry Chive Cicada Cinder Cirrus Citrus \
    Clay Cliff Clove Clover Cobalt Cocoa Comet Condor Conch Coot Copper Coral Cosmos Cotton Cougar Cove Coyote Crane Creek Cress \
    Crocus Crow Cumin Curlew Cygnet Cypress Dahlia Daisy Dale Damson Dawn Delta Dew Dill Dingo Dipper Dove Drake Drift Dune \
    Dunlin Dusk Eagle Ebony Echo Eddy Egret Eider Eland Elder Elk Elm Ember Emu Ermine Falcon Fawn Fen Fennel Fern Ferret Fig \
    Finch Fir Fjord Flax Flint Flora Fox Frost Fulmar Gale Gannet Garnet Gecko Geode Geyser Gibbon Ginger Ginkgo Glade Glen \
    Godwit Gorse Granite Grebe Grouse Grove Guava Gull Hail Halo Harbor Hare Harrier Haven Hawk Hazel Heath Heron Holly Hoopoe \
    Husky Hyrax Ibex Ibis Iguana Impala Indigo Inlet Iris Isle Ivory Ivy Jackal Jade Jaguar Jasper Jay Jet Junco Juniper Jute \
    Kale Kapok Kea Kelp Kestrel Kite Kiwi Knoll Koala Koi Krill Kudu Lagoon Lake Lapis Larch Lark Laurel Lava Leaf Lemon Lemur \
    Lentil Lichen Lilac Lily Lime Linden Linnet Llama Loam Loon Lotus Lupin Lychee Lynx Macaw Magpie Maize Mallow Mango Manta \
    Maple Marble Marlin Marmot Marsh Marten Meadow Melon Merlin Mesa Meteor Mica Millet Mink Minnow Mint Mist Moor Moose Moss \
    Moth Myrtle Nebula Nectar Neon Nettle Newt Nickel Nimbus Nova Nutmeg Oak Oasis Ocelot Ochre Okapi Olive Onyx Opal Orbit \
    Orca Orchid Oriole Oryx Osier Osprey Otter Owl Palm Panda Pansy Papaya Peach Pear Pearl Pebble Pecan Peony Pepper Perch \
    Petal Petrel Pewter Pika Pike Pine Pipit Plover Plum Pollen Pond Poplar Poppy Prairie Prism Puffin Pulsar Puma Pumice Quail \
    Quartz Quasar Quill Quince Quokka Radish Rain Raven Reed Reef Rhea Ridge Rill River Robin Rook Rowan Ruby Rye Sable Saffron \
    Sage Salmon Sand Seal Sedge Sepia Serval Sesame Shale Shore Shrike Sierra Silk Silver Siskin Skua Sky Slate Sleet Sloe \
    Snipe Snow Sorrel Spark Sparrow Sprig Spruce Squall Stoat Stone Stork Storm Sumac Summit Swan Swift Taiga Tansy Tapir Tarn \
    Teak Teal Tern Thistle Thorn Thrush Thyme Tide Tiger Timber Topaz Toucan Trout Tulip Tundra Turtle Twig Umber Vale Vega \
    Vetch Vine Violet Vireo Vole Walnut Walrus Wasabi Wave Wheat Willow Wolf Wombat Wren Yak Yarrow Yew Yucca Zebra Zenith \
    Zephyr Zinc Zinnia Zircon";

/// A name that is not `taken`, with a number once all plain ones are.
pub fn choose(taken: impl Fn(&str) -> bool, rng: &mut impl Rng) -> String {
    let suffixes = std::iter::once(String::new()).chain((2u32..).map(|number| number.to_string()));
    let mut free = suffixes.filter_map(|suffix| {
        NAMES
            .split(' ')
            .map(|name| format!("{name}{suffix}"))
            .filter(|name| !taken(name))
            .choose(rng)
    });
    free.next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn names_never_repeat_and_stay_short() {
        let mut taken = BTreeSet::new();
        for _ in 0..500 {
            let name = choose(|name| taken.contains(name), &mut rand::rng());
            assert!((3..=8).contains(&name.len()), "{name:?}");
            assert!(taken.insert(name));
        }
    }
}
